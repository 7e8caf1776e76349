// The ways to vary one field of a situation, found by asking what the policy says to each value.
import type { Situation } from "../../bounds/tool-bounds.ts";
import { isRecord, type Path, pathsIn, valueAt, withValue } from "./fields.ts";
import type { Subject } from "./subject.ts";
import { listVariations, numbersOf, numberVariations, textVariations, type Variation } from "./values.ts";

const BOUNDLESS = 1e9;

export interface Neighbour {
  readonly path: Path;
  readonly name: string;
  readonly value: unknown;
}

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
  if (Array.isArray(current)) {
    const first = [...path, 0];
    return listVariations(current, hints, refusedAt(subject, situation, first), heaviestAt(subject, situation, first));
  }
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
  if (hints.length === 0 || current === undefined) return [];
  if (typeof current === "string") return textVariations(current, hints);
  if (typeof current !== "number")
    return [true, false].map((value) => ({ label: String(value), value, isPlain: true }));
  return numberVariations(current, edgesAt(subject, situation, path), subject.hasFractions(situation, path, hints));
}

/** A value or two for which the policy does not allow the call. */
export function refusedAt(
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

/** Each ordinary change of one text, number or flag under `root`. */
export function neighboursOf(subject: Subject, situation: Situation, root?: string): Neighbour[] {
  return testedPlaces(subject, situation)
    .filter((path) => (root ?? path[0]) === path[0] && typeof valueAt(situation, path) !== "object")
    .flatMap((path) =>
      valuesAt(subject, situation, path)
        .filter(({ isPlain, value }) => isPlain && value !== valueAt(situation, path))
        .map(({ label, value }) => ({ path, name: `${path.slice(1).join(".")}/${label}`, value })),
    );
}

/** What is at `path`, with each of its numbers in turn as large as the policy allows. */
function heaviestAt(subject: Subject, situation: Situation, path: Path): unknown[] {
  return pathsIn(situation, path)
    .filter((inner) => typeof valueAt(situation, inner) === "number")
    .flatMap((inner) =>
      edgesAt(subject, situation, inner)
        .slice(-1)
        .flatMap((edge) => [Math.floor(edge), Math.floor(edge) - 1].map((value) => withValue(situation, inner, value)))
        .filter((heavy) => subject.expect(heavy) === "allow")
        .slice(0, 1)
        .map((heavy) => valueAt(heavy, path)),
    );
}

/** The texts of the input that also occur in an earlier call, such as the id of an order. */
export function sharedTexts(subject: Subject, situation: Situation): string[] {
  const linked = subject
    .cluesOn(situation.tool)
    .filter(({ path, peers }) => path[0] === "input" && peers.some((peer) => peer.path[0] === "calls"));
  const values = linked.flatMap((clue) => subject.places(situation, clue)).map((path) => valueAt(situation, path));
  return [...new Set(values.filter((value) => typeof value === "string"))];
}
