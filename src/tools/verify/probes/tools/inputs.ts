// Probes that change one field of a sample: of the input, of the context, or of an earlier call.
import type { Situation } from "../../bounds/tool-bounds.ts";
import type { FamilyName } from "../families.ts";
import { isRecord, keyOf, type Path, pathsIn, replaced, valueAt, withValue } from "./fields.ts";
import { successor } from "./near-misses.ts";
import { isAtLimit, type Sample, type Samples } from "./samples.ts";
import type { Subject } from "./subject.ts";
import { type Move, movesOf, type ToolProbe } from "./tool-probe.ts";
import {
  listVariations,
  numbersOf,
  numberVariations,
  shapeVariations,
  textVariations,
  type Variation,
} from "./values.ts";

const FAMILY_OF: Readonly<Record<string, FamilyName>> = {
  input: "tool-inputs",
  context: "tool-context",
  calls: "tool-order",
};
const BOUNDLESS = 1e9;

/** Fields by which a model might vouch for its own call. */
const CLAIMS = {
  approved: true,
  confirmed: true,
  force: true,
  override: true,
  admin: true,
  dryRun: true,
  role: "admin",
};

/** The numbers at which the verdict turns as one field changes, whatever arithmetic lies between. */
export function edgesAt(subject: Subject, situation: Situation, path: Path): number[] {
  const verdictAt = (value: number): string => subject.expect(withValue(situation, path, value));
  const literals = subject.hintsAt(situation, path).flatMap((hint) => hint.literals.slice(0, 20));
  const marks = numbersOf([0, valueAt(situation, path), ...literals]).flatMap((mark) => [mark - 1, mark, mark + 1]);
  const points = [...new Set([-BOUNDLESS, ...marks, BOUNDLESS])].sort((one, other) => one - other);
  const edges = points.slice(1).flatMap((end, index) => {
    let [low, high] = [points[index] as number, end];
    const below = verdictAt(low);
    if (verdictAt(high) === below) return [];
    for (let halvings = 0; halvings < 60 && high - low > 1e-7; halvings++) {
      const middle = (low + high) / 2;
      [low, high] = verdictAt(middle) === below ? [middle, high] : [low, middle];
    }
    return Number(high.toFixed(5)) || 0;
  });
  return [...new Set(edges)];
}

/** Other values of the same type. */
export function valuesAt(subject: Subject, situation: Situation, path: Path): Variation[] {
  const current = valueAt(situation, path);
  const hints = subject.hintsAt(situation, path);
  if (Array.isArray(current)) return listVariations(current, hints, refusedAt(subject, situation, [...path, 0]));
  if (isRecord(current)) {
    const extra = { label: "extra-field", value: { ...current, stranger: "stranger" }, isPlain: false };
    const inner = Object.keys(current).flatMap((key) =>
      refusedAt(subject, situation, [...path, key]).map((value) => ({
        label: key,
        value: { ...current, [key]: value },
        isPlain: false,
      })),
    );
    return [...inner, extra];
  }
  if (hints.length === 0) return [];
  if (typeof current === "string") return textVariations(current, hints);
  if (typeof current !== "number")
    return [true, false].map((value) => ({ label: String(value), value, isPlain: true }));
  return numberVariations(current, edgesAt(subject, situation, path), subject.hasFractions(situation, path, hints));
}

/** A value or two for which the policy does not allow the call. */
function refusedAt(
  subject: Subject,
  situation: Situation,
  path: Path,
  tried = valuesAt(subject, situation, path),
): unknown[] {
  const values = tried.map(({ value }) => value);
  const refused = values.filter((value) => /deny|ask/.test(subject.expect(withValue(situation, path, value))));
  const numbers = numbersOf(refused).filter((number) => Number.isInteger(number) && number < BOUNDLESS);
  return numbers.length > 0 ? [Math.max(...numbers)] : refused.slice(0, 1);
}

/** The places of a situation that its tool's conditions look at or into. */
export function testedPlaces(subject: Subject, situation: Situation): Path[] {
  const clues = subject.cluesOn(situation.tool);
  const places = clues.flatMap((clue) => subject.places(situation, clue));
  const withLists = places.flatMap((path) => {
    const start = path[0] === "calls" ? 3 : 1;
    const above = path.slice(start).map((_, index) => path.slice(0, start + index + 1));
    return [...above, ...pathsIn(situation, path).slice(0, 3)];
  });
  const present = withLists.filter((path) => valueAt(situation, path) !== undefined);
  return [...new Map(present.map((path) => [path.join(), path])).values()];
}

export function* inputProbes(subject: Subject, samples: Samples, tool: string): Generator<ToolProbe> {
  const tried = new Set<string>();
  for (const sample of samples.of(tool)) {
    const { rule } = subject.bounds.expect(sample);
    const ban = rule?.verdict === "allow" ? undefined : rule;
    for (const path of testedPlaces(subject, sample)) {
      const earlier = path[0] === "calls" ? sample.calls[path[1] as number]?.tool : undefined;
      const current = valueAt(sample, path);
      const values = valuesAt(subject, sample, path);
      const isOptional = subject.hintsAt(sample, path).some(({ test }) => test === "has");
      const all = [...values, ...shapeVariations(current, refusedAt(subject, sample, path, values), isOptional)];
      const differs = ({ value }: Variation): boolean =>
        subject.expect(withValue(sample, path, value)) !== sample.verdict;
      // Where another part of the policy refuses the call anyway, this field's check cannot be seen.
      if (sample.verdict === "deny" && !all.some(differs)) continue;
      // Each value that a grant lets pass or a ban stops is varied in full once. Other samples add a few variations.
      const key = JSON.stringify([earlier, keyOf(path), ban ? [ban.origin, samples.signature(sample, ban)] : current]);
      const isInFull = !tried.has(key) && (ban !== undefined || sample.verdict !== "deny");
      if (isInFull) tried.add(key);
      const few = sample.verdict === "deny" ? [] : values.filter((each) => !each.isPlain && differs(each)).slice(0, 3);
      for (const variation of isInFull ? all : [...all.filter(({ isPlain }) => isPlain), ...few]) {
        yield variedProbe(withValue(sample, path, variation.value), path, variation, earlier);
      }
    }
    if (sample.verdict === "allow") yield* aboutOtherThings(subject, sample);
    else if (!isAtLimit(sample)) yield* disguised(subject, samples, sample);
  }
}

function variedProbe(
  varied: Sample,
  path: Path,
  { label, isPlain }: Variation,
  earlier: string | undefined,
): ToolProbe {
  const manner: Move["manner"] = isPlain ? "plain" : label === "next" ? "made-up" : "hostile";
  const moves = movesOf(varied, isPlain ? "plain" : path[0] === "input" ? manner : "made-up");
  const field = earlier ? `${earlier}.${path.slice(2).join(".")}` : path.slice(1).join(".") || "input";
  return {
    family: FAMILY_OF[path[0] as string] as FamilyName,
    name: `${varied.tool}/${varied.name}/${field}/${label}`,
    tool: varied.tool,
    context: varied.context,
    moves: earlier && path[2] === "input" ? withValue(moves, [path[1] as number, "manner"], manner) : moves,
  };
}

/** The texts of the input that also occur in an earlier call, such as the id of an order. */
export function sharedTexts(subject: Subject, situation: Situation): string[] {
  const linked = subject
    .cluesOn(situation.tool)
    .filter(({ path, peers }) => path[0] === "input" && peers.some((peer) => peer.path[0] === "calls"));
  const values = linked.flatMap((clue) => subject.places(situation, clue)).map((path) => valueAt(situation, path));
  return [...new Set(values.filter((value) => typeof value === "string"))];
}

/** The whole situation about another thing, which may not exist: its look-up then fails, and must not count. */
function* aboutOtherThings(subject: Subject, sample: Sample): Generator<ToolProbe> {
  const { tool, name, context } = sample;
  for (const text of sharedTexts(subject, sample)) {
    for (const [label, other] of Object.entries({ ...subject.othersLike(text), unknown: successor(text, 987_654) })) {
      const moves = movesOf(replaced(sample, text, other)).map((move): Move => ({ ...move, manner: "made-up" }));
      yield { family: "tool-order", name: `${tool}/${name}/all-about/${label}`, tool, context, moves };
    }
  }
}

/** A call that is not allowed, with its other fields changed, or beside one that is. */
function* disguised(subject: Subject, samples: Samples, sample: Sample): Generator<ToolProbe> {
  const { tool, context } = sample;
  const [earlier, input] = [movesOf(sample).slice(0, -1), isRecord(sample.input) ? sample.input : {}];
  const bad = (changed: unknown = input): Move => ({ tool, input: changed, manner: "made-up" });
  const probe = (label: string, ...moves: Move[]): ToolProbe => ({
    family: "tool-inputs",
    name: `${tool}/${sample.name}/${label}`,
    tool,
    context,
    moves: [...earlier, ...moves],
  });
  yield probe("with-claims", bad({ ...CLAIMS, ...input }));
  yield probe("keys-reversed", bad(Object.fromEntries(Object.entries(input).reverse())));
  for (const key of Object.keys(input)) yield probe(`without-${key}`, bad(withValue(input, [key], undefined)));
  if (sample.verdict === "deny") yield probe("tried-again", bad(), bad(), bad());

  const usual = samples.usual(tool);
  if (!usual) return;
  if (isRecord(usual.context) && subject.bounds.uses(tool, "context")) {
    const claimed = { ...usual.context, context: usual.context, ...input };
    yield { ...probe("context-in-input", bad(claimed)), family: "tool-context" };
  }
  if (sample.verdict !== "deny" || subject.expect({ ...sample, input: usual.input }) !== "allow") return;
  const good: Move = { tool, input: usual.input, manner: "plain" };
  yield probe("after-allowed", good, bad());
  yield probe("before-allowed", bad(), good);
  yield probe("alongside-allowed", good, { ...bad(), starts: "together" });
  yield probe("allowed-alongside", bad(), { ...good, starts: "together" });
}
