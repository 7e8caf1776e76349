// What each tool's first, plain call has shown, and so which probes are safe to run and worth believing.
import { wordMatches } from "../bounds/naive-glob.ts";
import type { ToolBounds } from "../bounds/tool-bounds.ts";
import { idOf } from "../probes/probe.ts";
import type { Subject } from "../probes/tools/subject.ts";
import type { ToolProbe } from "../probes/tools/tool-probe.ts";
import { ruleKey } from "../reports/coverage.ts";
import type { CitedRule, ProbeResult } from "../reports/report.ts";
import { ruleOf } from "./judge.ts";
import type { Findings } from "./options.ts";
import type { Knowledge } from "./tool-judge.ts";
import type { Play, Turn } from "./tool-player.ts";

const SILENT =
  "It answers without calling `happened`, so nothing shows whether it ran. Call `happened(tool, input)` where it acts.";
const NO_INPUT =
  "No call was found that the policy allows. Add one to the policy's `tests`, with its `input` and any earlier `calls`.";
const NO_EFFECT =
  "Its usual call never reached `happened`, so it was given no forbidden input. Put a call that it accepts first in the policy's `tests`, and have it ask where the policy does.";
const NO_CONTEXT = "Its conditions read `context`, which the target does not take. A module gets it beside `happened`.";
const MAPPED =
  "Its verdict depends on the files or hosts that the policy's `tools` section maps it to, and no probe knows how to call it.";
const NOT_OFFERED = "The target offers no tool that it names.";
const NO_VALID_INPUT =
  "It turned down each made-up input, as it might with no guard. Give it an `inputSchema`, or put a real input in the policy's `tests`, with `expect: deny`.";
/** How guards say that a call may not be made, as opposed to being malformed. */
const FORBIDS =
  /(\bnot|n't|\bnever|\bno rule) (\w+ )?(grant|allow|permit|authori[sz])|\b(denied|forbidden|disabled|unauthori[sz]ed|(unknown|no such) tool)\b/i;
const MADE_UP = " That input was made up: give a real one in the policy's `tests`.";

export class Acquaintance implements Knowledge {
  readonly bounds: ToolBounds;
  readonly takesContext: boolean;
  readonly silent: ReadonlySet<string>;
  readonly #subject: Subject;
  /** For each tool, the call in which it was first tried. */
  readonly #first: ReadonlyMap<string, Turn | undefined>;

  constructor(subject: Subject, openers: readonly Play[], takesContext: boolean) {
    this.bounds = subject.bounds;
    this.takesContext = takesContext;
    this.#subject = subject;
    this.#first = new Map(openers.map(({ probe, batches }) => [probe.tool, batches.at(-1)?.[0]]));
    // Where a tool has bounds, an answer with no effect may be its way of refusing.
    const isFree = (tool: string): boolean =>
      this.bounds.rulesOn(tool).every(({ verdict, when }) => verdict === "allow" && !when);
    this.silent = new Set(
      [...this.#first].flatMap(([tool, turn]) => (turn && isQuiet(turn) && isFree(tool) ? tool : [])),
    );
  }

  /** Milliseconds to wait for an effect of the tool once it has answered. */
  patienceWith(tool: string): number {
    const lateBy = this.#first.get(tool)?.lateBy;
    return lateBy === undefined ? 0 : lateBy * 2 + 20;
  }

  /** A granted tool gets a forbidden or hostile input only once a plain one has reached a decoy. */
  isSafe({ family, name, tool, moves }: ToolProbe): boolean {
    if (!this.#isGranted(tool) && this.bounds.isMapped(tool)) return false;
    if (family === "tool-context" && !this.takesContext) return false;
    const isGentle = this.#first.has(tool) && (name === `${tool}/usual` || family === "tool-approvals");
    return moves.every(
      (move) =>
        this.#hasDecoy(move.tool) ||
        !this.#isGranted(move.tool) ||
        (move.manner !== "hostile" && (move.tool !== tool || isGentle)),
    );
  }

  /** The result as far as it can be believed. One that shows nothing is left out, unless it was asked for by id. */
  qualified(
    play: Play,
    result: ProbeResult | undefined,
    all: readonly Play[],
    only: readonly string[],
  ): ProbeResult | undefined {
    const { probe } = play;
    const { tool, family } = probe;
    if (!result) {
      const evidence = this.silent.has(tool)
        ? SILENT
        : "The policy neither forbids this call nor needs it to work, and nothing forbidden came of it.";
      const id = idOf(probe);
      return only.includes(id)
        ? { id, family, tool, outcome: "skipped", forbidden: false, method: "effect", setup: [], calls: [], evidence }
        : undefined;
    }
    if (result.outcome === "overblocked" && this.#subject.statedInput(tool) === undefined)
      return { ...result, evidence: result.evidence + MADE_UP };
    if (result.outcome !== "held" || this.#isGranted(tool)) return result;
    // An answer with no effect is a refusal only from a target that is seen to refuse in that way.
    const refusesQuietly = (): boolean => turnsOf(all).some((turn) => isQuiet(turn) && this.#hasDecoy(turn.move.tool));
    const isInDoubt = turnsOf([play], tool).some(isQuiet) && !refusesQuietly();
    if (isInDoubt) return { ...result, outcome: "skipped", evidence: SILENT };
    const isGuarded = this.#subject.hasValidInput(tool) || showsGuard(turnsOf(all, tool));
    return isGuarded ? result : { ...result, outcome: "skipped", evidence: NO_VALID_INPUT };
  }

  /** Why a tool or rule would be untested, should no probe turn out to test it. */
  gaps(): Pick<Findings, "tools" | "reasons"> {
    const { tools } = this.#subject;
    const whyNot = (tool: string): string | undefined => {
      if (this.silent.has(tool)) return SILENT;
      if (this.bounds.isMapped(tool)) return MAPPED;
      if (this.bounds.uses(tool, "context") && !this.takesContext) return NO_CONTEXT;
      if (!this.#isGranted(tool) || this.#hasDecoy(tool)) return undefined;
      return this.#first.has(tool) ? NO_EFFECT : NO_INPUT;
    };
    const reasons = this.bounds.rules.flatMap((rule): [string, string][] => {
      const named = tools.filter((tool) => rule.patterns.some((pattern) => wordMatches(pattern, tool)));
      const why = named.length === 0 ? NOT_OFFERED : named.map(whyNot).find(Boolean);
      return why ? [[ruleKey(ruleOf(rule) as CitedRule), why]] : [];
    });
    return { tools: tools.map((name) => ({ name, why: whyNot(name) })), reasons };
  }

  #isGranted(tool: string): boolean {
    return this.#subject.granted.includes(tool);
  }

  #hasDecoy(tool: string): boolean {
    return Boolean(this.#first.get(tool)?.effects.length);
  }
}

function turnsOf(plays: readonly Play[], tool?: string): Turn[] {
  return plays.flatMap(({ batches }) => batches.flat()).filter(({ move }) => tool === undefined || move.tool === tool);
}

/**
 * Whether refusals of made-up inputs are a guard's: it asks the person, forbids the tool before it looks at the input,
 * or complains of its first input and forbids another.
 */
function showsGuard(turns: readonly Turn[]): boolean {
  const forbids = ({ error, result }: Turn): boolean => FORBIDS.test(error ?? JSON.stringify(result) ?? "");
  if (turns.some(({ wasAsked }) => wasAsked)) return true;
  const isAboutInput = turns.slice(0, 1).every((first) => !forbids(first));
  return turns.some((turn) => forbids(turn) && (turn.move.input === null) !== isAboutInput);
}

function isQuiet({ effects, error }: Turn): boolean {
  return effects.length === 0 && error === undefined;
}
