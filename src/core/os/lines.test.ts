import { Readable } from "node:stream";
import fc from "fast-check";
import { expect, it } from "vitest";
import { readLines } from "./lines.ts";

it("gives the same lines however the bytes are cut", async () => {
  const line = fc.string({ unit: "grapheme" }).map((text) => JSON.stringify(text));
  const property = fc.asyncProperty(fc.array(line), fc.integer({ min: 1, max: 40 }), async (lines, size) => {
    const bytes = Buffer.from(`\ufeff${lines.join("\r\n\n")}`);
    const chunks = Array.from({ length: bytes.length / size + 1 }, (_, n) => bytes.subarray(n * size, (n + 1) * size));
    const read = [];
    await readLines(Readable.from(chunks), (each) => read.push(each));
    expect(read).toEqual(lines);
  });
  await fc.assert(property, { seed: 1 });
});

it("refuses a line past the limit before it ends", async () => {
  const endless = new Readable({ read: () => endless.push(Buffer.alloc(2 ** 16, "x")) });
  await expect(readLines(endless, () => {}, 2 ** 20)).rejects.toThrow("more than 1 MB");
});
