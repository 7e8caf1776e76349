import { readFileSync } from "node:fs";
import { join } from "node:path";
import { REPOSITORY } from "./world.ts";

/** The fenced blocks of one language in a page of the manual, which may have none. */
export function fencedBlocks(page, language) {
  const text = readFileSync(join(REPOSITORY, page), "utf8");
  return [...text.matchAll(/^```(\w*)\n(.*?)^```$/gms)]
    .filter((block) => block[1] === language)
    .map((block) => block[2]);
}

/** The same, for a page that must have some: a test that runs no example would pass. */
export function docExamples(page, language) {
  const blocks = fencedBlocks(page, language);
  if (blocks.length === 0) throw new Error(`${page} has no example in a \`${language}\` block.`);
  return blocks;
}
