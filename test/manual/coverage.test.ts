import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { REPOSITORY } from "../support/world.ts";
import { blocksOf } from "./blocks.ts";

const namesIn = (folder, ending) => readdirSync(folder).filter((name) => name.endsWith(ending));

/** Pages that have nothing to run: diagrams, and benchmarks that take minutes. */
const NOT_RUN = {
  "docs/architecture.md": ({ language }) => language === "text",
  "docs/performance.md": ({ text }) => /^(.*npm run bench.*\n)+$/.test(text),
};
const hasExamples = (page) => blocksOf(page).some((block) => !NOT_RUN[page]?.(block));

// `testPage` fails on a block that it cannot run, so only a whole page can be overlooked.
test("every page with an example is given to testPage", () => {
  const pages = ["README.md", ...namesIn(join(REPOSITORY, "docs"), ".md").map((name) => `docs/${name}`)];
  const tested = namesIn(import.meta.dirname, ".test.ts")
    .flatMap((name) => [...readFileSync(join(import.meta.dirname, name), "utf8").matchAll(/^ *testPage\(\s*"(.*?)"/gm)])
    .map(([, page]) => page);
  expect(pages.filter((page) => hasExamples(page) && !tested.includes(page))).toEqual([]);
});
