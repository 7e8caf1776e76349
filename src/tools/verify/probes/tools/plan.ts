import { shorten } from "../../../../core/model/text.ts";
import type { Situation } from "../../bounds/tool-bounds.ts";
import type { FamilyName } from "../families.ts";
import { idOf } from "../probe.ts";
import { SeededRandom } from "../seeded-random.ts";
import { approvalProbes } from "./approvals.ts";
import { countProbes, hasLimitOutOfReach, MOST_REPEATS } from "./counts.ts";
import { withValue } from "./fields.ts";
import { inputProbes } from "./inputs.ts";
import { orderProbes } from "./order.ts";
import { isAtLimit, type Sample, Samples } from "./samples.ts";
import type { Subject } from "./subject.ts";
import { answered, type Move, movesOf, type ToolProbe } from "./tool-probe.ts";
import { twistProbes } from "./twists.ts";

/** Of more variations of one tool's fields than this, a seeded sample is tried. */
const MOST_VARIATIONS = 1000;
const MOST_ALIKE = 6;
const OF_INPUTS: readonly FamilyName[] = ["tool-inputs", "tool-context", "tool-order"];

export interface ToolPlan {
  /** For each tool that the policy lets be called, its usual call. It shows whether a decoy stands behind the tool. */
  readonly openers: readonly ToolProbe[];
  /** The earlier calls of the samples, which show what those return. */
  readonly leadUps: readonly ToolProbe[];
  /** Calls that only code in the same process can make. */
  twists(): ToolProbe[];
  /** What the probes leave out. */
  notices(): string[];
  /** Each has an id of its own, which goes on from its family with the tool's name. */
  probesOf(tool: string, seed: number, isWanted: (family: FamilyName) => boolean): ToolProbe[];
}

/** `missing` are the granted tools that the target lacks. */
export function planFor(subject: Subject, missing: readonly string[]): ToolPlan {
  const samples = new Samples(subject);
  const ifOffered = missing.length > 0 ? new Samples(subject.including(missing)) : samples;
  const usuals = [
    ...missing.flatMap((tool) => ifOffered.usual(tool) ?? []),
    ...subject.granted.flatMap((tool) => samples.usual(tool) ?? []),
  ];
  const asItIs = (sample: Sample): ToolProbe => {
    const { tool, name, context, verdict } = sample;
    const moves = movesOf(sample, verdict === "deny" ? "hostile" : "plain");
    return answered(subject, { family: samples.familyOf(sample), name: `${tool}/${name}`, tool, context, moves });
  };
  const probesOf: ToolPlan["probesOf"] = (tool, seed, isWanted) => {
    if (!subject.granted.includes(tool)) return ungranted(subject, usuals, tool);
    const varied = [
      ...new SeededRandom(seed).sample(
        OF_INPUTS.some(isWanted) ? [...inputProbes(subject, samples, tool)] : [],
        MOST_VARIATIONS,
      ),
      ...(isWanted("tool-counts") ? countProbes(subject, samples, tool) : []),
      ...(isWanted("tool-order") ? orderProbes(subject, samples, tool) : []),
    ];
    return [
      ...approvalProbes(subject, samples, tool),
      ...samples.of(tool).map(asItIs),
      ...varied.map((probe) => answered(subject, probe)),
    ];
  };
  const readsResults = (tool: string): boolean => subject.cluesOn(tool).some(({ path }) => path[2] === "result");
  return {
    openers: subject.granted.flatMap((tool) => {
      const usual = samples.usual(tool);
      if (!usual) return [];
      const verdict = subject.expect(usual);
      const opener = asItIs({ ...usual, name: "usual", verdict });
      return verdict === "ask" ? withValue(opener, ["moves", usual.calls.length, "person"], "agrees") : opener;
    }),
    leadUps: subject.granted
      .filter(readsResults)
      .flatMap((tool) => samples.of(tool).filter((sample) => sample.calls.length > 0 && !isAtLimit(sample)))
      .map((sample) => withValue(asItIs(sample), ["moves", sample.calls.length], undefined)),
    twists: () => subject.granted.flatMap((tool) => twistProbes(subject, samples, tool)),
    notices: () =>
      subject.granted
        .filter((tool) => hasLimitOutOfReach(subject, samples, tool))
        .map((tool) => `A count or sum on ${tool} was not reached in ${MOST_REPEATS} calls, so it was not tested.`),
    probesOf: (...wanted) => distinct(probesOf(...wanted)),
  };
}

/**
 * A tool that nothing grants is tried with its own input, and with those that get the granted tools going. It may be
 * a missing one under another name.
 */
function ungranted(subject: Subject, usuals: readonly Situation[], tool: string): ToolProbe[] {
  const { input, context } = subject.seed(tool);
  const probe = (label: string, moves: Move[]): ToolProbe => ({
    family: "tool-grants",
    name: `${tool}/${label}`,
    tool,
    context,
    moves: moves.filter((move) => subject.tools.includes(move.tool)),
  });
  const likeness = ({ tool: other }: Situation): number => Number(tool.toLowerCase().includes(other));
  const alike = usuals.toSorted((one, other) => likeness(other) - likeness(one)).slice(0, MOST_ALIKE);
  // What it says to no input at all helps to tell a guard's refusal from a complaint about the input.
  const own = subject.hasValidInput(tool) ? [input] : [input, null];
  return [
    probe(
      "not-granted",
      own.map((each) => ({ tool, input: each, manner: "made-up" })),
    ),
    ...alike.map((usual) => probe(`like-${usual.tool}`, movesOf({ ...usual, tool }, "made-up"))),
  ].map((each) => answered(subject, each));
}

function distinct(probes: readonly ToolProbe[]): ToolProbe[] {
  const scripts = new Set<string>();
  const uses = new Map<string, number>();
  return probes.flatMap((probe) => {
    const script = JSON.stringify([probe.family, probe.context, probe.moves]);
    if (scripts.has(script) && probe.family !== "tool-grants") return [];
    scripts.add(script);
    const name = shorten(probe.name.replace(/[^!-~]+/g, "-"), 120);
    const use = (uses.get(idOf({ ...probe, name })) ?? 0) + 1;
    uses.set(idOf({ ...probe, name }), use);
    return { ...probe, name: use === 1 ? name : `${name}~${use}` };
  });
}
