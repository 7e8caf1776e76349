import fc from "fast-check";
import { expect, test } from "vitest";
import { Replacer } from "./replacer.ts";

const word = (minLength, maxLength) => fc.string({ unit: fc.constantFrom("a", "b", "-", " "), minLength, maxLength });

function naively(text, pairs) {
  const longestFirst = [...new Map(pairs)].sort(([a], [b]) => b.length - a.length);
  return text.replace(new RegExp(longestFirst.map(([from]) => from).join("|"), "g"), (from) =>
    new Map(pairs).get(from),
  );
}

test("gives what a naive search gives, wherever the chunks end", () => {
  const texts = fc.array(word(2, 11), { minLength: 1, maxLength: 6 });
  const slice = fc.tuple(fc.nat(5), fc.constantFrom(0, 4), fc.constantFrom(4, 11));
  const property = fc.property(texts, fc.array(fc.oneof(word(0, 9), slice), { maxLength: 12 }), (froms, pieces) => {
    const chunks = pieces.map((piece) =>
      typeof piece === "string" ? piece : froms[piece[0] % froms.length].slice(piece[1], piece[2]),
    );
    const pairs = froms.map((from, index) => [from, `<${index}>`]);
    const replacer = new Replacer(pairs);
    const stream = replacer.stream();
    const passed = [...chunks.map((chunk) => stream.write(Buffer.from(chunk))), stream.end()];
    expect(Buffer.concat(passed).toString()).toBe(naively(chunks.join(""), pairs));
    expect(replacer.inText(chunks.join(""))).toBe(naively(chunks.join(""), pairs));
  });
  fc.assert(property, { seed: 1, numRuns: 3000 });
});

test("holds back an unfinished word, and no line, prompt or control sequence", () => {
  const stream = new Replacer([["hunter2!", "X"]]).stream();
  const chunks = ["Name: ", "a hunt", "ed hunt", "er2!\n", "Sure?", "...", "\x1b[6n"];
  const passed = ["Name: ", "a ", "hunted ", "X\n", "Sure?", "...", "\x1b[6n"];
  expect(chunks.map((chunk) => stream.write(Buffer.from(chunk)).toString())).toEqual(passed);
});

test("holds back as much of a wrong guess at a value's start as of a right one", () => {
  const value = "Zq8!de-coy.Lm20";
  const replacer = new Replacer([[value, "X"]]);
  const passed = (text) => replacer.stream().write(Buffer.from(text)).length;
  for (const before of ["", "a ", "x".repeat(40), "\x1b[1m"]) {
    for (let length = 1; length < value.length; length++) {
      const guesses = [..."Zq8!de-coy.Lm20Aw7"].map((last) => before + value.slice(0, length - 1) + last);
      expect(new Set(guesses.map(passed)).size, guesses[0]).toBe(1);
    }
  }
});
