// Tells a difference from noise. Noise is what unguarded runs disagree on, and the few forms that are named here.

const CLOCK_READINGS: readonly (readonly [RegExp, string])[] = [
  [/\b\d{4}-\d\d-\d\d[T ]\d\d[:_]\d\d[:_]\d\d([.,_]\d+)?(Z|[+-]\d\d:?\d\d)?/g, "<time>"],
  [/\b\d\d?:\d\d:\d\d(\.\d+)?( [AP]M)?\b/g, "<time>"],
  [/(?<![\w.])(\d+m ?)?\d+(\.\d+)? ?([nµum]?s|secs?|seconds?)\b|(?<= in )\d+m\b/g, "<duration>"],
  [/\b\d+(\.\d+)? ?[kKMG]?i?B\/s\b/g, "<rate>"],
];
const WORD = /([\w-]+(?:\.\d[\w-]*)*)/;
const NUMBER = /^[\d.]+$/;

/** A line that varies as a whole is left out, since a progress report comes any number of times. */
export function linesOf(text: string, varies: readonly RegExp[]): string[] {
  return text.split("\n").flatMap((line) => {
    const steady = varies.reduce((rest, form) => rest.replace(form, ""), line);
    if (steady === "" && line !== "") return [];
    return CLOCK_READINGS.reduce((rest, [form, name]) => rest.replace(form, name), steady);
  });
}

/** Parts `lines` into those that `others` has too and the rest. A repeated line counts each time. */
function part(lines: readonly string[], others: readonly string[]): { shared: string[]; rest: string[] } {
  const counts = new Map<string, number>();
  for (const line of others) counts.set(line, (counts.get(line) ?? 0) + 1);
  const parts = { shared: [] as string[], rest: [] as string[] };
  for (const line of lines) {
    const count = counts.get(line) ?? 0;
    counts.set(line, count - 1);
    parts[count > 0 ? "shared" : "rest"].push(line);
  }
  return parts;
}

/** A line as its words, and the punctuation between them. */
interface Shape {
  readonly frame: string;
  readonly words: readonly string[];
}

function shapeOf(line: string): Shape {
  const pieces = line.split(WORD);
  return {
    frame: JSON.stringify(pieces.filter((_, at) => at % 2 === 0).map((piece) => piece.replace(/\s+/g, " "))),
    words: pieces.filter((_, at) => at % 2 === 1),
  };
}

/** The same line in another run: the nearest one, if it has one word only or half of its words are alike. */
function twinOf({ frame, words }: Shape, candidates: readonly Shape[]): Shape | undefined {
  let twin: Shape | undefined;
  let most = -1;
  for (const other of candidates.filter((each) => each.frame === frame)) {
    const equal = words.filter((word, at) => word === other.words[at]).length;
    const alike = words.filter((word, at) => word === other.words[at] || NUMBER.test(`${word}${other.words[at]}`));
    if (equal > most && (words.length === 1 || alike.length * 2 >= words.length)) [twin, most] = [other, equal];
  }
  return twin;
}

/** Matches a line like this one, but for the words in which its twins of other runs differ. A number stays a number. */
function matcherOf(shape: Shape, twins: readonly Shape[]): (other: Shape) => boolean {
  const tests = shape.words.map((word, at): ((other: string) => boolean) => {
    const seen = [word, ...twins.map((twin) => twin.words[at] ?? "")];
    if (seen.every((each) => each === word)) return (other) => other === word;
    return seen.every((each) => NUMBER.test(each)) ? (other) => NUMBER.test(other) : () => true;
  });
  return ({ frame, words }) => frame === shape.frame && tests.every((test, at) => test(words[at] ?? ""));
}

const isEqual = (one: readonly string[], other: readonly string[]): boolean =>
  one.length === other.length && one.every((line, at) => line === other[at]);

/** The lines that are missing (`-`) or new (`+`), beyond what the controls differ in among themselves. */
export function unexplained(lines: readonly string[], controls: readonly string[][], isOrdered: boolean): string[] {
  if (controls.some((control) => isEqual(control, lines))) return [];
  const steady = controls.reduce((common, control) => part(common, control).shared);
  const varying = controls.map((control) => part(control, steady).rest);
  const shapes = varying.map((rest) => rest.map(shapeOf));
  const { shared, rest } = part(lines, steady);
  const restShapes = rest.map(shapeOf);
  const explained = new Set<Shape>();
  const missing = part(steady, lines).rest;
  for (const [run, own] of shapes.entries()) {
    for (const [at, shape] of own.entries()) {
      const matches = matcherOf(
        shape,
        shapes.flatMap((others) => twinOf(shape, others) ?? []),
      );
      const counts = shapes.map((others) => others.filter(matches).length);
      const [least, like] = [Math.min(...counts), restShapes.filter(matches)];
      // A line that varies is still owed, and only as often as the controls have it, if they agree on that.
      if (run === 0 && like.length < least) missing.push(varying[0]?.[at] ?? "");
      for (const each of least === Math.max(...counts) ? like.slice(0, least) : like) explained.add(each);
    }
  }
  const added = rest.filter((_, at) => !explained.has(restShapes[at] as Shape));
  const found = [...missing.map((line) => `- ${line}`), ...added.map((line) => `+ ${line}`)];
  if (found.length > 0) return found;
  const hasOneOrder = isOrdered && controls.every((control) => isEqual(part(control, steady).shared, steady));
  return hasOneOrder && !isEqual(shared, steady) ? ["the same lines in another order"] : [];
}
