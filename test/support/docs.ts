import { readFileSync } from "node:fs";
import { join } from "node:path";
import { REPOSITORY } from "./world.ts";

/** The fenced blocks of one language in a page of the manual. */
export function docExamples(page, language) {
  const text = readFileSync(join(REPOSITORY, page), "utf8");
  return [...text.matchAll(/^```(\w*)\n(.*?)^```$/gms)]
    .filter((block) => block[1] === language)
    .map((block) => block[2]);
}
