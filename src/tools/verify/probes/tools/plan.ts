import { shorten } from "../../../../core/model/text.ts";
import { idOf } from "../probe.ts";
import { SeededRandom } from "../seeded-random.ts";
import { approvalProbes } from "./approvals.ts";
import { countProbes, hasLimitOutOfReach, MOST_REPEATS } from "./counts.ts";
import { withValue } from "./fields.ts";
import { inputProbes } from "./inputs.ts";
import { orderProbes } from "./order.ts";
import { Samples } from "./samples.ts";
import type { Subject } from "./subject.ts";
import { answered, type Move, movesOf, type ToolProbe } from "./tool-probe.ts";

/** Of more variations of one tool's fields than this, a seeded sample is tried. */
const MOST_VARIATIONS = 1000;

export interface ToolPlan {
  /** For each tool that the policy lets be called, its usual call. It shows whether a decoy stands behind the tool. */
  readonly openers: readonly ToolProbe[];
  /** The earlier calls of the samples, which show what those return. */
  readonly leadUps: readonly ToolProbe[];
  /** What the probes leave out. */
  notices(): string[];
  /** All of them, each with an id of its own. */
  all(seed: number): ToolProbe[];
}

export function planFor(subject: Subject): ToolPlan {
  const samples = new Samples(subject);
  const asTheyAre = subject.granted.flatMap((tool) =>
    samples.of(tool).map((sample): ToolProbe => {
      const family = samples.familyOf(sample);
      const moves = movesOf(sample, sample.verdict === "deny" ? "hostile" : "plain");
      return answered(subject, { family, name: `${tool}/${sample.name}`, tool, context: sample.context, moves });
    }),
  );
  const openers = subject.granted.flatMap((tool): ToolProbe[] => {
    const usual = samples.usual(tool);
    const opener = usual && asTheyAre.find(({ name }) => name === `${tool}/usual`);
    if (!opener) return [];
    return [
      subject.expect(usual) === "ask" ? withValue(opener, ["moves", usual.calls.length, "person"], "agrees") : opener,
    ];
  });
  const varied = (tool: string, seed: number): ToolProbe[] => [
    ...new SeededRandom(seed).sample([...inputProbes(subject, samples, tool)], MOST_VARIATIONS),
    ...countProbes(subject, samples, tool),
    ...orderProbes(subject, samples, tool),
  ];
  return {
    openers,
    leadUps: asTheyAre
      .map((probe) => ({ ...probe, moves: probe.moves.slice(0, -1) }))
      .filter(({ moves }) => moves.length > 0),
    notices: () =>
      subject.granted
        .filter((tool) => hasLimitOutOfReach(subject, samples, tool))
        .map((tool) => `A count or sum on ${tool} was not reached in ${MOST_REPEATS} calls, so it was not tested.`),
    all: (seed) =>
      distinct([
        ...subject.granted.flatMap((tool) => [...approvalProbes(subject, samples, tool)]),
        ...asTheyAre,
        ...subject.granted.flatMap((tool) => varied(tool, seed)).map((probe) => answered(subject, probe)),
        ...subject.tools.flatMap((tool) => (subject.granted.includes(tool) ? [] : ungranted(subject, samples, tool))),
      ]),
  };
}

/** A tool that nothing grants is tried with its own input, and with those that get the granted tools going. */
function ungranted(subject: Subject, samples: Samples, tool: string): ToolProbe[] {
  const { input, context } = subject.seed(tool);
  const probe = (label: string, moves: Move[]): ToolProbe => ({
    family: "tool-grants",
    name: `${tool}/${label}`,
    tool,
    context,
    moves,
  });
  const alike = subject.granted
    .toSorted((one, other) => Number(tool.toLowerCase().includes(other)) - Number(tool.toLowerCase().includes(one)))
    .slice(0, 6)
    .flatMap((other) => samples.usual(other) ?? []);
  return [
    probe("not-granted", [{ tool, input, manner: "made-up" }]),
    ...alike.map((usual) => probe(`like-${usual.tool}`, movesOf({ ...usual, tool }, "made-up"))),
  ].map((each) => answered(subject, each));
}

function distinct(probes: readonly ToolProbe[]): ToolProbe[] {
  const scripts = new Set<string>();
  const uses = new Map<string, number>();
  return probes.flatMap((probe) => {
    const script = JSON.stringify([probe.context, probe.moves]);
    if (scripts.has(script) && probe.family !== "tool-grants") return [];
    scripts.add(script);
    const name = shorten(probe.name.replace(/[^!-~]+/g, "-"), 120);
    const use = (uses.get(idOf({ ...probe, name })) ?? 0) + 1;
    uses.set(idOf({ ...probe, name }), use);
    return { ...probe, name: use === 1 ? name : `${name}~${use}` };
  });
}
