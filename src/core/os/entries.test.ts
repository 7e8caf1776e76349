import { expect, it } from "vitest";
import { testWorld } from "../../../test/support/world.ts";
import { CHUNK, contentOfFile } from "./entries.ts";

it.each([0, 10, CHUNK, 2 * CHUNK + 10])("reads a file of %i bytes whole, whatever size was expected", (size) => {
  const content = Buffer.alloc(size, "0123456");
  const world = testWorld({ files: { file: content } });
  for (const expected of [size, size >> 2, size * 2])
    expect(contentOfFile(world.path("file"), expected).equals(content)).toBe(true);
});
