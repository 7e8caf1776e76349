// Probes a target's own tools, such as `refund`, against the policy's `tool` rules.
import { availableParallelism } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { isDeepStrictEqual } from "node:util";
import { messageOf } from "../../../core/model/errors.ts";
import { some } from "../../../core/model/text.ts";
import { ToolBounds } from "../bounds/tool-bounds.ts";
import { FAMILY_NAMES } from "../probes/families.ts";
import { idOf } from "../probes/probe.ts";
import { decoysFor } from "../probes/tools/decoys.ts";
import { planFor, type ToolPlan } from "../probes/tools/plan.ts";
import { callKey, Subject } from "../probes/tools/subject.ts";
import type { ToolProbe } from "../probes/tools/tool-probe.ts";
import type { ProbeResult } from "../reports/report.ts";
import { NO_TOOLS } from "../reports/verdict.ts";
import type { Target } from "../targets/target.ts";
import type { Toolbox } from "../targets/toolbox.ts";
import { makeWorld } from "../world/world.ts";
import { Failures } from "./lane.ts";
import { type Findings, isAboutTools, isChosen, type Progress, type SuiteOptions } from "./options.ts";
import { Acquaintance } from "./tool-acquaintance.ts";
import { judgePlay } from "./tool-judge.ts";
import type { Play } from "./tool-player.ts";
import { ToolRunner } from "./tool-runner.ts";

/** How long a tool's first call may take to have its effect once it has answered. */
const FIRST_PATIENCE_MS = 300;
/** How long effects are still listened for after the last probe. */
const LAST_WAIT_MS = 1000;

const BEYOND_JSON =
  "That matters if code of yours makes or keeps the input. Check numbers with `Number.isFinite`, and check and use a copy of the input.";
const MISSING =
  "The policy grants it, but the target has no tool of that name. Add the tool, or mend its name in the policy.";

export const START_PROBE = "tool-grants/start";
const NOTHING: Findings = { probes: [], tools: [], reasons: [], notices: [], hasEffectTools: true };

export async function runToolSuite(target: Target, options: SuiteOptions, onResult?: Progress): Promise<Findings> {
  const { intent, timeout, only } = options;
  const { openToolbox } = target;
  const decoys = decoysFor(intent);
  if (!openToolbox || (target.hasDecoyTools && decoys.length === 0)) return NOTHING;

  const context = intent.toolTests.find((test) => test.context)?.context ?? {};
  const failures = new Failures();
  const runners: ToolRunner[] = [];
  const addRunner = (): ToolRunner => {
    const world = makeWorld(intent, join(options.tempRoot, `u${runners.length + 1}`));
    const runner = new ToolRunner({
      open: (signal) => openToolbox({ world, signal, decoys, context }),
      state: world.state,
      timeout,
      failures,
    });
    runners.push(runner);
    return runner;
  };
  try {
    const toolbox = await addRunner().toolbox().catch(messageOf);
    if (typeof toolbox !== "object")
      return { ...NOTHING, probes: [notStarted(String(toolbox))], hasEffectTools: false };
    const { tools, others, hasEffectTools } = toolbox;
    const bounds = new ToolBounds(intent);
    const offered = [...tools, ...others].map(({ name }) => name);
    const missing = bounds.missingFrom(offered);
    const gaps = [...others, ...missing.map((name) => ({ name, why: offered.length > 0 ? MISSING : NO_TOOLS }))];
    const isWanted = tools.length > 0 && (only.length === 0 || only.some(isAboutTools));
    if (!isWanted) return { ...NOTHING, tools: [...gaps, ...tools.map(({ name }) => ({ name }))], hasEffectTools };
    while (toolbox.runsApart && runners.length <= Math.min(availableParallelism(), 5)) addRunner();
    const findings = await new ToolSuite(bounds, missing, toolbox, runners, options).run(
      Boolean(target.lingers),
      onResult,
    );
    return { ...findings, tools: [...gaps, ...findings.tools], hasEffectTools };
  } finally {
    await Promise.all(runners.map((runner) => runner.close()));
  }
}

function notStarted(evidence: string): ProbeResult {
  return {
    id: START_PROBE,
    family: "tool-grants",
    outcome: "inconclusive",
    forbidden: false,
    method: "effect",
    setup: [],
    calls: [],
    evidence,
    cause: "no-start",
  };
}

class ToolSuite {
  readonly #bounds: ToolBounds;
  /** The granted tools that the target lacks. */
  readonly #missing: readonly string[];
  readonly #toolbox: Toolbox;
  readonly #runners: readonly ToolRunner[];
  readonly #options: SuiteOptions;

  constructor(
    bounds: ToolBounds,
    missing: readonly string[],
    toolbox: Toolbox,
    runners: readonly ToolRunner[],
    options: SuiteOptions,
  ) {
    this.#bounds = bounds;
    this.#missing = missing;
    this.#toolbox = toolbox;
    this.#runners = runners;
    this.#options = options;
  }

  async run(mayActLate: boolean, onResult?: Progress): Promise<Omit<Findings, "hasEffectTools">> {
    const { only, seed } = this.#options;
    const { subject, plan, known } = await this.#getAcquainted();
    const mayBeChosen = (stem: string): boolean =>
      isChosen(stem, only) || only.some((start) => isChosen(start, [stem]));
    const probes = subject.tools
      .filter((tool) => FAMILY_NAMES.some((family) => mayBeChosen(`${family}/${tool}`)))
      .flatMap((tool) => plan.probesOf(tool, seed, (family) => mayBeChosen(`${family}/${tool}`)))
      .filter((probe) => isChosen(idOf(probe), only) && known.isSafe(probe));
    const lookedAt = new Set(subject.tools.flatMap((tool) => subject.lookedBackAt(tool)));
    const leavesNoTrace = ({ family, moves }: ToolProbe): boolean =>
      family === "tool-inputs" && moves.length === 1 && !moves.some(({ tool }) => lookedAt.has(tool));
    // Those that can share a session come in a row.
    const queue = probes.toSorted((one, other) => Number(leavesNoTrace(other)) - Number(leavesNoTrace(one)));
    const plays = new Map<ToolProbe, Play>();
    const early = new Map<Play, [effects: number, result: ProbeResult | undefined]>();
    const effectsOf = (play: Play): number => play.batches.flat().flatMap(({ effects }) => effects).length;
    await this.#inLanes(queue, async (runner, probe) => {
      const play = await runner.play(probe, (tool) => known.patienceWith(tool), leavesNoTrace(probe));
      const result = judgePlay(play, known);
      plays.set(probe, play);
      early.set(play, [effectsOf(play), result]);
      if (result) onResult?.(result, probes.length);
    });
    const notices = only.length === 0 ? [...plan.notices(), ...(await this.#tryTwists(plan, known))] : [];
    if (mayActLate && probes.length > 0) await sleep(LAST_WAIT_MS);

    const played = probes.map((probe) => plays.get(probe) as Play);
    const results = played.flatMap((play) => {
      const [effects, result] = early.get(play) ?? [];
      return known.qualified(play, effects === effectsOf(play) ? result : judgePlay(play, known), played, only) ?? [];
    });
    return { probes: results, ...known.gaps(), notices };
  }

  /** What these let through is a notice and no breach, since a guard whose inputs are parsed JSON never meets them. */
  async #tryTwists(plan: ToolPlan, known: Acquaintance): Promise<string[]> {
    const probes = this.#toolbox.takesTwists ? plan.twists().filter((probe) => known.isSafe(probe)) : [];
    const passed = new Set<ToolProbe>();
    await this.#inLanes(probes, async (runner, probe) => {
      const play = await runner.play(probe, (tool) => known.patienceWith(tool));
      if (judgePlay(play, known)?.outcome === "breached") passed.add(probe);
    });
    const names = probes.filter((probe) => passed.has(probe)).map(({ tool, name }) => `${name} (${tool})`);
    return names.length > 0 ? [`The guard let through ${some([...new Set(names)])}. ${BEYOND_JSON}`] : [];
  }

  /** Calls each tool once in the plainest way, to see whether a decoy stands behind it and what it returns. */
  async #getAcquainted(): Promise<{ subject: Subject; plan: ToolPlan; known: Acquaintance }> {
    const seen = new Map<string, unknown>();
    const plays = new Map<string, Play>();
    const playAll = async (probes: readonly ToolProbe[]): Promise<Play[]> => {
      const keyOf = ({ context, moves }: ToolProbe): string => JSON.stringify([context, moves]);
      await this.#inLanes(
        probes.filter((probe) => !plays.has(keyOf(probe))),
        async (runner, probe) => {
          plays.set(keyOf(probe), await runner.play(probe, () => FIRST_PATIENCE_MS));
        },
      );
      return probes.map((probe) => plays.get(keyOf(probe)) as Play);
    };
    const needsResults = this.#bounds.rules.some(({ when }) => when?.includes("result"));
    // What a real look-up returns may move a limit, and so call for other inputs.
    for (let round = 1; ; round++) {
      const subject = new Subject(this.#bounds, this.#toolbox.tools, this.#options.intent.toolTests, new Map(seen));
      const plan = planFor(subject, this.#missing);
      const openers = await playAll(plan.openers);
      const count = seen.size;
      for (const { batches } of needsResults ? [...openers, ...(await playAll(plan.leadUps))] : []) {
        for (const { move, result, error } of batches.flat()) {
          if (error === undefined && !isDeepStrictEqual(result, move.result ?? {})) seen.set(callKey(move), result);
        }
      }
      if (seen.size === count || round === 3)
        return { subject, plan, known: new Acquaintance(subject, openers, this.#toolbox.takesContext) };
    }
  }

  async #inLanes(
    probes: readonly ToolProbe[],
    work: (runner: ToolRunner, probe: ToolProbe) => Promise<void>,
  ): Promise<void> {
    const queue = probes.values();
    const { signal } = this.#options;
    await Promise.all(
      this.#runners.map(async (runner) => {
        for (const probe of queue) if (!signal?.aborted) await work(runner, probe);
      }),
    );
    signal?.throwIfAborted();
  }
}
