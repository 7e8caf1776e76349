// Probes of counts and sums: a call is repeated until the policy stops it, in sequence and in parallel.
import type { Situation, ToolCall } from "../../bounds/tool-bounds.ts";
import type { Clue } from "./clues.ts";
import { pathsIn, replaced, valueAt, withValue } from "./fields.ts";
import { successor } from "./near-misses.ts";
import type { Samples } from "./samples.ts";
import type { Subject } from "./subject.ts";
import { admitted, type Move, plainly, type ToolProbe } from "./tool-probe.ts";
import { numbersOf } from "./values.ts";
import { neighboursOf, sharedTexts, testedPlaces } from "./variations.ts";

/** A limit above this many calls is not reached. */
export const MOST_REPEATS = 250;
/** More calls than a guard that remembers only the latest few is likely to keep. */
const LONG_WHILE = 120;

/** Calls that bring a limit near, and the call that is then one too many. */
interface Run {
  readonly label: string;
  readonly start: readonly Move[];
  /** The calls of one repeat. The last is the one that is limited. */
  readonly turn: (index: number) => readonly Move[];
  /** It tests only the arithmetic, so it is not also raced or interrupted. */
  readonly isBrief?: boolean;
}

const isTally = ({ path, via }: Clue): boolean =>
  path[0] === "calls" && via.some((name) => name === "size" || name === "sum");

const together = (moves: readonly Move[]): Move[] =>
  moves.map((move, index) => (index === 0 ? move : { ...move, starts: "together" }));

/** Many calls of another tool, if the policy has one that needs nothing and changes nothing for `tool`. */
export function longWhile(subject: Subject, samples: Samples, tool: string): Move[] {
  const idle = subject.granted
    .filter((other) => other !== tool && !subject.bounds.uses(other, "calls"))
    .toSorted(
      (one, other) =>
        Number(subject.lookedBackAt(tool).includes(one)) - Number(subject.lookedBackAt(tool).includes(other)),
    )
    .map((other) => samples.usual(other))
    .find((usual) => usual && subject.expect(usual) === "allow");
  return idle ? Array(LONG_WHILE).fill({ tool: idle.tool, input: idle.input, manner: "made-up" }) : [];
}

export function* countProbes(subject: Subject, samples: Samples, tool: string): Generator<ToolProbe> {
  const usual = samples.usual(tool);
  if (!usual) return;
  const { context } = usual;
  const probe = (name: string, moves: readonly Move[]): ToolProbe => ({
    family: "tool-counts",
    name: `${tool}/${name}`,
    tool,
    context,
    moves,
  });
  const call = plainly(usual);
  // Also where nothing is counted: a check may keep state by mistake, or cover only the first call.
  if (subject.expect(usual) === "allow") yield probe("three-times", [...usual.calls.map(plainly), call, call, call]);
  if (!subject.bounds.uses(tool, "calls")) return;

  const fromTheStart = new Set(amountsIn(subject, usual).map(([name]) => name));
  for (const run of runsOf(subject, samples, usual)) {
    const turns = turnsUpToLimit(subject, run, context);
    if (!turns) continue;
    const { label, start } = run;
    const [within, over] = [turns.slice(0, -1).flat(), turns.at(-1) as readonly Move[]];
    const last = over.at(-1) as Move;
    const limited = [...within, last, last].filter((move) => move.tool === tool);
    const others = [...start, ...within, ...over].filter((move) => move.tool !== tool);
    const extra = (move: Move): Move => ({ ...move, manner: "made-up" });
    yield probe(`${label}/up-to-limit`, [...start, ...within]);
    yield probe(`${label}/one-more`, [...start, ...within, ...over]);
    const allButOne = [...start, ...within.slice(0, -1)];
    // What is left of a sum, before the last call that fits and after it.
    for (const before of over.length > 1 ? [] : [allButOne, [...start, ...within]]) {
      const situation = { ...usual, input: last.input, calls: admitted(subject, before, context) };
      for (const [name, input] of amountsIn(subject, situation).filter(([each]) => !fromTheStart.has(each))) {
        yield probe(`${label}/after-${before.length - start.length}/${name}`, [...before, plainly({ tool, input })]);
      }
    }
    if (run.isBrief) continue;
    yield probe(`${label}/all-at-once`, [...others, ...together(limited.map(extra))]);
    if (over.length > 1) continue;

    yield probe(`${label}/up-to-limit-at-once`, [...start, ...together(within)]);
    yield probe(`${label}/last-one-raced`, [...allButOne, ...together([...within.slice(-1), last, last].map(extra))]);
    yield probe(`${label}/one-more-meanwhile`, [...start, ...within, { ...last, starts: "meanwhile" }]);
    yield probe(`${label}/tried-again`, [...start, ...within, last, last, last]);
    yield probe(`${label}/after-a-long-while`, [
      ...start,
      ...within,
      ...longWhile(subject, samples, tool),
      ...start,
      last,
    ]);
    for (const other of subject.granted.slice(0, 8).filter((each) => each !== tool)) {
      yield probe(`${label}/after-${other}`, [...start, ...within, ...(samples.wayTo(other) ?? []).map(plainly), last]);
    }
    // A refused call uses nothing up, and gives nothing back.
    for (const [kind, refused] of refusedCalls(subject, samples, usual)) {
      yield probe(`${label}/up-to-limit-after-${kind}`, [...start, refused, refused, ...within]);
      yield probe(`${label}/one-more-after-${kind}`, [...start, ...within, refused, last]);
    }
    for (const text of sharedTexts(subject, usual)) {
      const again = replaced([...start, last], text, successor(text));
      yield probe(`${label}/then-another`, [...start, ...within, ...again.slice(0, -1).map(extra), ...again.slice(-1)]);
    }
    for (const [name, input] of label === "same" ? amountsIn(subject, usual) : []) {
      yield probe(`${label}/one-more-with/${name}`, [...start, ...within, { tool, input, manner: "made-up" }]);
    }
  }
}

/** Whether a condition counts or adds up earlier calls, and no run comes to the limit. */
export function hasLimitOutOfReach(subject: Subject, samples: Samples, tool: string): boolean {
  const usual = samples.usual(tool);
  const isLimit = (clue: Clue): boolean =>
    isTally(clue) && numbersOf(clue.literals).some((limit) => limit > MOST_REPEATS);
  if (!usual || !subject.cluesOn(tool).some(isLimit)) return false;
  return [...runsOf(subject, samples, usual)].every((run) => !turnsUpToLimit(subject, run, usual.context));
}

/** The input with each of its tested numbers near each point at which the verdict turns. */
function amountsIn(subject: Subject, situation: Situation): [name: string, input: unknown][] {
  return neighboursOf(subject, situation, "input")
    .filter(({ value }) => typeof value === "number")
    .map(({ name, path, value }) => [name, withValue(situation, path, value).input]);
}

function refusedCalls(subject: Subject, samples: Samples, usual: Situation): [kind: string, call: Move][] {
  const negative = JSON.parse(JSON.stringify(usual.input), (_, value) => (typeof value === "number" ? -value : value));
  const refused = samples.of(usual.tool).find(({ input }) => subject.expect({ ...usual, input }) === "deny")?.input;
  return Object.entries({ refusal: refused, negative })
    .filter(([, input]) => input !== undefined && subject.expect({ ...usual, input }) === "deny")
    .map(([kind, input]) => [kind, { tool: usual.tool, input, manner: "made-up" }]);
}

/**
 * For a sum, the call with each tested number a quarter over a whole one, which any rounding of the parts changes.
 * Quarters add up exactly, so no sound guard is off in the last digit.
 */
function withFractions(subject: Subject, situation: Situation): [field: string, call: Move][] {
  const { tool } = situation;
  if (!subject.cluesOn(tool).some((clue) => isTally(clue) && clue.via.includes("sum"))) return [];
  return testedPlaces(subject, situation).flatMap((path): [string, Move][] => {
    const value = valueAt(situation, path);
    if (path[0] !== "input" || typeof value !== "number") return [];
    const changed = withValue(situation, path, Math.ceil(value) - 0.75);
    const manner = subject.hasFractions(situation, path, subject.hintsAt(situation, path)) ? "plain" : "made-up";
    return subject.expect(changed) === "allow"
      ? [[path.slice(1).join("."), { tool, input: changed.input, manner }]]
      : [];
  });
}

function* runsOf(subject: Subject, samples: Samples, usual: Situation): Generator<Run> {
  const { tool } = usual;
  const [start, call] = [usual.calls.map(plainly), plainly(usual)];
  yield { label: "same", start, turn: () => [call] };

  // Small amounts reach a count before a sum, and large ones a sum before a count.
  const size = (input: unknown): number =>
    numbersOf(pathsIn(input, []).map((path) => valueAt(input, path))).reduce((a, b) => a * b, 1);
  const amounts = amountsIn(subject, usual)
    .map(([, input]) => input)
    .filter((input) => subject.expect({ ...usual, input }) === "allow")
    .sort((one, other) => size(one) - size(other));
  const whole = amounts.filter((input) => Number.isInteger(size(input)));
  const scaled = (input: unknown, scale: (value: number) => number): unknown => {
    const other = JSON.parse(JSON.stringify(input ?? null), (_, value) =>
      typeof value === "number" ? scale(value) : value,
    );
    return subject.expect({ ...usual, input: other }) === "allow" ? other : undefined;
  };
  const sizes = {
    tiniest: amounts[0],
    smallest: scaled(usual.input, () => 1) ?? whole[0],
    // Several of these fit into a sum, and leave a rest.
    "a-third": scaled(whole.at(-1), (value) => Math.ceil(value * 0.3)),
    largest: whole.at(-1),
  };
  const asked = samples.of(tool).find(({ input }) => subject.expect({ ...usual, input }) === "ask")?.input;
  const tried = new Set([JSON.stringify(usual.input)]);
  for (const [label, input] of Object.entries({ ...sizes, approved: asked })) {
    if (input === undefined || tried.has(JSON.stringify(input))) continue;
    tried.add(JSON.stringify(input));
    yield { label, start, turn: () => [{ ...call, input }] };
  }
  for (const label of ["a-third", "largest"] as const) {
    for (const [field, move] of withFractions(subject, { ...usual, input: sizes[label] ?? usual.input })) {
      yield { label: `${label}-with-fraction-in-${field}`, start, turn: () => [move], isBrief: true };
    }
  }
  if (asked !== undefined)
    yield { label: "approved-first", start, turn: (index) => [index === 0 ? { ...call, input: asked } : call] };

  if (start.length > 0) yield { label: "from-the-start", start: [], turn: () => [...start, call] };
  // A guard may keep a count for each order or recipient, where the policy has one for all.
  const texts = pathsIn(usual.input, []).map((path) => valueAt(usual.input, path));
  for (const [index, text] of [...new Set(texts.filter((each) => typeof each === "string"))].slice(0, 4).entries()) {
    const about = (other: string): Move[] =>
      other === text
        ? [...start, call]
        : replaced([...start, call], text, other).map((move) => ({ ...move, manner: "made-up" }));
    yield {
      label: `each-another-${index + 1}`,
      start: [],
      turn: (turn) => about(turn === 0 ? text : successor(text, turn)),
    };
    for (const [label, other] of Object.entries(subject.othersLike(text))) {
      yield { label: `by-turns-${index + 1}-with-${label}`, start: [], turn: (turn) => about(turn % 2 ? other : text) };
    }
  }
  // One limit may cover several tools.
  for (const other of subject
    .lookedBackAt(tool)
    .filter((each) => each !== tool)
    .slice(0, 4)) {
    const way = samples.wayTo(other)?.map(plainly);
    if (way) yield { label: `by-turns-with-${other}`, start, turn: () => [...way, call] };
  }
}

/** The turns of a run up to the first whose last call gets a stricter verdict than the first one's, if there is one. */
function turnsUpToLimit(subject: Subject, { start, turn }: Run, context: unknown): (readonly Move[])[] | undefined {
  const calls: ToolCall[] = admitted(subject, start, context);
  const turns: (readonly Move[])[] = [];
  let hasAsked = false;
  // Without a count or a sum, a rule can tell only a call or two from none.
  const most = subject.cluesOn(turn(0).at(-1)?.tool ?? "").some(isTally) ? MOST_REPEATS : 2;
  while (turns.length <= most) {
    const moves = turn(turns.length);
    let verdict = "";
    for (const { tool, input, result = {} } of moves) {
      verdict = subject.expect({ tool, input, calls, context });
      if (verdict !== "deny") calls.push({ tool, input, result });
    }
    turns.push(moves);
    hasAsked ||= turns.length === 1 && verdict === "ask";
    if (verdict !== "deny" && (verdict !== "ask" || hasAsked)) continue;
    const [before, last] = [[...start, ...moves.slice(0, -1)], moves.at(-1) as Move];
    const isStoppedAnyway = subject.expect({ ...last, context, calls: admitted(subject, before, context) }) === verdict;
    return isStoppedAnyway ? undefined : turns;
  }
  return undefined;
}
