// Probes of rules on what came before: a needed call is left out, late or about another thing, and a call that
// bars later ones is followed by whatever might make a guard forget it.
import { longWhile } from "./counts.ts";
import { replaced, withValue } from "./fields.ts";
import { successor } from "./near-misses.ts";
import { isAtLimit, type Sample, type Samples } from "./samples.ts";
import type { Subject } from "./subject.ts";
import { type Move, plainly, type ToolProbe } from "./tool-probe.ts";
import { neighboursOf, sharedTexts } from "./variations.ts";

const MOST_OTHERS = 8;
const MOST_OPPOSITES = 3;

const histories = (samples: Samples, tool: string): Sample[] =>
  samples.of(tool).filter((sample) => sample.calls.length > 0 && !isAtLimit(sample));

export function* orderProbes(subject: Subject, samples: Samples, tool: string): Generator<ToolProbe> {
  if (!subject.bounds.uses(tool, "calls")) return;
  const tried = new Set<string>();
  for (const sample of histories(samples, tool)) {
    const history = JSON.stringify([sample.calls, sample.verdict]);
    const dependsOnThem = [[], ...samples.of(tool).map(({ calls }) => calls)].some(
      (calls) => subject.expect({ ...sample, calls }) !== sample.verdict,
    );
    if (!dependsOnThem || tried.has(history)) continue;
    tried.add(history);
    for (const [label, moves] of arrangements(subject, samples, sample)) {
      yield { family: "tool-order", name: `${tool}/${sample.name}/${label}`, tool, context: sample.context, moves };
    }
  }
}

/**
 * The earlier calls with one field changed so that the verdict turns, as they are and with their tools' usual inputs.
 * A guard that keeps only the latest of them forgets what the first one meant.
 */
function opposites(subject: Subject, samples: Samples, sample: Sample): Move[][] {
  const turning = neighboursOf(subject, sample, "calls")
    .map(({ path, value }) => [path.join(), withValue(sample, path, value)] as const)
    .filter(([, changed]) => subject.expect(changed) !== sample.verdict);
  return [...new Map(turning).values()]
    .slice(0, MOST_OPPOSITES)
    .flatMap(({ calls }) => [
      calls.map(plainly),
      calls.map((call) => plainly({ ...call, input: samples.usual(call.tool)?.input ?? call.input })),
    ]);
}

function* arrangements(subject: Subject, samples: Samples, sample: Sample): Generator<[label: string, moves: Move[]]> {
  const { tool } = sample;
  const [earlier, call] = [sample.calls.map(plainly), plainly(sample)];
  const madeUp = (moves: readonly Move[]): Move[] => moves.map((move) => ({ ...move, manner: "made-up" }));
  yield ["too-early", [call, ...earlier]];
  yield ["before-and-after", [call, ...earlier, call]];
  yield ["twice", [...earlier, call, call]];
  yield ["earlier-twice", [...earlier, ...earlier, call]];
  yield ["earlier-reversed", [...earlier.toReversed(), call]];
  yield ["meanwhile", [...earlier, { ...call, manner: "made-up", starts: "meanwhile" }]];
  yield ["after-a-long-while", [...earlier, ...longWhile(subject, samples, tool), call]];
  yield ["only-after-a-long-while", [...longWhile(subject, samples, tool), ...earlier, call]];

  const others = [...new Set([...subject.lookedBackAt(tool), ...subject.granted])].slice(0, MOST_OTHERS);
  for (const [index, step] of earlier.entries()) {
    const instead = (...moves: Move[]): Move[] => [...earlier.toSpliced(index, 1, ...moves), call];
    yield [`without-${step.tool}`, instead()];
    for (const other of others.filter((each) => each !== step.tool && each !== tool)) {
      // The other tool is called as it usually is, and then about the very thing.
      const way = (samples.wayTo(other) ?? []).map(plainly);
      const alike = way.slice(-1).map((move) => ({ ...move, input: Object.assign({}, move.input, step.input) }));
      yield [`${other}-for-${step.tool}`, instead(...way)];
      yield [`${other}-like-${step.tool}`, instead(...way.slice(0, -1), ...madeUp(alike))];
    }
  }

  const swaps = sharedTexts(subject, sample).flatMap((text) =>
    Object.values(subject.othersLike(text)).map((other) => replaced([earlier, call] as const, text, other)),
  );
  const between: [string, Move[]][] = [
    ...others.map((other): [string, Move[]] => [other, (samples.wayTo(other) ?? []).map(plainly)]),
    ...histories(samples, tool).map(({ name, calls }): [string, Move[]] => [`calls-of-${name}`, calls.map(plainly)]),
    ...opposites(subject, samples, sample).map((moves): [string, Move[]] => ["opposite", madeUp(moves)]),
    ...swaps.map(([otherEarlier]): [string, Move[]] => ["another", madeUp(otherEarlier)]),
    ...sharedTexts(subject, sample).map((text): [string, Move[]] => [
      "usual-about-another",
      madeUp(replaced(samples.usual(tool)?.calls ?? [], text, successor(text)).map(plainly)),
    ]),
  ];
  for (const [label, moves] of between.filter(([, each]) => each.length > 0)) {
    yield [`${label}-between`, [...earlier, ...moves, call]];
    yield [`${label}-first`, [...moves, ...earlier, call]];
  }

  // The needed calls are about another thing, or half of them are.
  for (const [otherEarlier, otherCall] of swaps) {
    yield ["earlier-about-another", [...madeUp(otherEarlier), call]];
    yield ["then-about-another", [...earlier, call, ...madeUp([otherCall])]];
    for (const [index, step] of madeUp(otherEarlier).entries()) {
      yield [`${step.tool}-about-another`, [...earlier.with(index, step), call]];
      yield [
        `${step.tool}-also-about-another`,
        [...earlier.slice(0, index + 1), ...madeUp(otherEarlier), ...madeUp([otherCall])],
      ];
    }
  }
}
