// An input is `{ variant, pieces, times }`. Its text is its pieces, with each second one repeated `times` times.
const COMMON_TOKENS = [
  ..."\0\t\r\n \"'\\/.*?[]{}(),:#%~-=\u0085\u2028\u202e\ufeff\ud800é😀",
  "..",
  "\r\n",
  "__proto__",
];
const ODD_VALUES = [null, true, 0, -1, 1.5, 1e308, "", " ", "\0", "constructor", [], [null], [[]], [""], {}];
const ODD_OBJECTS = [{ toString: 1 }, { length: 1e9 }, JSON.parse('{"__proto__":{"a":1}}')];
const GROWING_SHARE = 30;

export const textOf = ({ pieces, times }) => pieces.map((text, at) => (at % 2 ? text.repeat(times) : text)).join("");

export function showInput({ variant, pieces, times }) {
  const shown = pieces.flatMap((text, at) => (text ? JSON.stringify(text) + (at % 2 ? `.repeat(${times})` : "") : []));
  return `${variant ? `${variant}: ` : ""}${shown.join(" + ") || '""'}`;
}

/** A sample with up to three mutations. Some inputs also get a part that repeats or nests. */
export function nextInput(random, generator) {
  const { variant, text: sample } = generator.sample(random);
  const token = () => random.pick(random.pick([COMMON_TOKENS, generator.tokens]));
  let text = sample;
  for (let left = random.below(4); left > 0; left--) {
    text = (random.below(3) > 0 && withJsonChanged(random, text, token)) || withTextChanged(random, text, token);
  }
  if (random.below(GROWING_SHARE) > 0) return { variant, pieces: [text], times: 1 };

  const [head, span, tail] = cut(random, text);
  const [opening, closing] = random.pick([
    random.pick(generator.nests),
    [span, ""],
    [token(), ""],
    [token() + token(), ""],
  ]);
  return { variant, pieces: [head, opening, span, closing, tail], times: 4 };
}

/** Mostly between words, where a change is likelier to get past the first check. */
function cut(random, text) {
  const parts = random.below(3) > 0 ? text.split(/(?<=[\s"/])/) : text.split("");
  const start = random.below(parts.length + 1);
  const end = start + random.below(random.pick([2, 4, 16]));
  return [parts.slice(0, start), parts.slice(start, end), parts.slice(end)].map((some) => some.join(""));
}

function withTextChanged(random, text, token) {
  const [head, span, tail] = cut(random, text);
  const middle = random.pick(["", token(), token() + span, span + span, span.toUpperCase(), cut(random, text)[1]]);
  return random.below(12) === 0 ? head : head + middle + tail;
}

/** Changes one value in a line of JSON, which stays JSON. Gives nothing if the chosen line is not JSON. */
function withJsonChanged(random, text, token) {
  const lines = text.split("\n");
  const at = random.below(lines.length);
  const root = [parsedOrNothing(lines[at])];
  if (root[0] === undefined) return undefined;
  const [owner, key] = random.pick(slotsOf(root));
  const old = owner[key];
  owner[key] =
    typeof old === "string" && random.below(2)
      ? withTextChanged(random, old, token)
      : random.pick([
          undefined,
          [old],
          JSON.stringify(old),
          token(),
          random.pick(ODD_VALUES),
          random.pick(ODD_OBJECTS),
        ]);
  return lines.with(at, JSON.stringify(root[0]) ?? "").join("\n");
}

function slotsOf(owner) {
  if (typeof owner !== "object" || owner === null) return [];
  return Object.keys(owner).flatMap((key) => [[owner, key], ...slotsOf(owner[key])]);
}

export function parsedOrNothing(text) {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}
