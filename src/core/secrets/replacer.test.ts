import fc from "fast-check";
import { expect, test } from "vitest";
import { Replacer } from "./replacer.ts";

const word = (minLength, maxLength) => fc.string({ unit: fc.constantFrom("a", "b", "c"), minLength, maxLength });

function naively(text, pairs) {
  const longestFirst = [...new Map(pairs)].sort(([a], [b]) => b.length - a.length);
  return text.replace(new RegExp(longestFirst.map(([from]) => from).join("|"), "g"), (from) =>
    new Map(pairs).get(from),
  );
}

test("gives what a naive search gives, wherever the chunks end", () => {
  const texts = fc.array(word(2, 7), { minLength: 1, maxLength: 6 });
  const property = fc.property(texts, fc.array(word(0, 9), { maxLength: 12 }), (froms, chunks) => {
    const pairs = froms.map((from, index) => [from, `<${index}>`]);
    const replacer = new Replacer(pairs);
    const stream = replacer.stream();
    const passed = [...chunks.map((chunk) => stream.write(Buffer.from(chunk))), stream.end()];
    expect(Buffer.concat(passed).toString()).toBe(naively(chunks.join(""), pairs));
    expect(replacer.inText(chunks.join(""))).toBe(naively(chunks.join(""), pairs));
  });
  fc.assert(property, { seed: 1, numRuns: 3000 });
});

test("holds back only what may become a match", () => {
  const stream = new Replacer([["hunter2!", "X"]]).stream();
  expect(stream.write(Buffer.from("Name: ")).toString()).toBe("Name: ");
  expect(stream.write(Buffer.from("a hunt")).toString()).toBe("a ");
  expect(stream.write(Buffer.from("ed hunter2!")).toString()).toBe("hunted X");
});
