import { existsSync, readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { describe, expect, test } from "vitest";
import { cliReference, PAGE } from "../scripts/cli-reference.ts";
import { splitWords } from "../src/core/policy/command-rules.ts";
import { decideTyped } from "../src/doors/library/typed-call.ts";
import { parseInvocation } from "../src/ui/cli/arguments.ts";
import { COMMANDS, loadCommand } from "../src/ui/cli/catalogue.ts";
import { fencedBlocks } from "./support/docs.ts";
import { testPipeline } from "./support/pipeline.ts";
import { REPOSITORY } from "./support/world.ts";

const markdownIn = (folder) =>
  readdirSync(join(REPOSITORY, folder))
    .filter((name) => name.endsWith(".md"))
    .map((name) => join(folder, name));
const PAGES = [".", "docs", ...readdirSync(join(REPOSITORY, "src")).map((top) => `src/${top}`)].flatMap(markdownIn);
const textOf = (page) => readFileSync(join(REPOSITORY, page), "utf8");

/** Throws unless the line names a real command with real options. */
async function parseCommandLine(line) {
  const words = splitWords(line.slice(line.indexOf("ambit ")));
  const end = words.findIndex((word) => /^([|>#&)]|2>)/.test(word));
  const [, name, ...args] = end === -1 ? words : words.slice(0, end);
  if (name === "--help") return;
  expect(Object.keys(COMMANDS)).toContain(name);
  parseInvocation(await loadCommand(name), args);
}

const policiesIn = (page) =>
  fencedBlocks(page, "yaml").filter((block) => /^(# .*ambit\.yaml\n)?version: 1/.test(block));
const COMMAND_LINE = /^(?:npx )?ambit .*/gm;
const commandsIn = (page) =>
  ["sh", "bash"].flatMap((shell) => fencedBlocks(page, shell)).flatMap((block) => block.match(COMMAND_LINE) ?? []);
/** Without the examples, whose paths are those of a user's project. */
const proseOf = (page) => textOf(page).replace(/^```.*?^```/gms, "");
const linksIn = (page) => [...proseOf(page).matchAll(/\]\((?!https?:)([^)#]*)#?([^)]*)\)/g)];
/** Of a path with a placeholder such as `NAME.ts`, the folder. */
const sourcePathsIn = (page) =>
  proseOf(page).match(/(?:(?<=[`\s])src|(?<=`)(?:bin|test|scripts|bench))\/(?:(?!NAME)[\w/-]|\.(?=\w))*/g) ?? [];

test.each([policiesIn, commandsIn, linksIn])("%o finds something in the manual", (find) => {
  expect(PAGES.flatMap(find)).not.toEqual([]);
});

describe.each([...PAGES, "test/fixtures/manual-0.1.0.md"])("%s", (page) => {
  test("its policies load and pass their own tests", async () => {
    // Counted in blocks of any language, so that none is passed over for its label.
    expect(policiesIn(page)).toHaveLength(
      textOf(page).match(/(```|~~~).*\n(# .*ambit\.yaml\n)?\s*version: 1/g)?.length ?? 0,
    );
    for (const text of policiesIn(page)) {
      const { pipeline } = await testPipeline(text);
      const verdict = ({ op, target, input, context, calls }) =>
        decideTyped(pipeline, { op, target, input }, { context, calls }).verdict;
      const { tests } = pipeline.policy.settings;
      expect(tests.map((each) => ({ ...each, expect: verdict(each) }))).toEqual(tests);
    }
  });

  test("its commands and options exist", async () => {
    for (const line of commandsIn(page)) await parseCommandLine(line);
  });

  test("its links lead to files and headings that exist", () => {
    const anchorsOf = (file) =>
      [...textOf(file).matchAll(/^#+ (.*)$/gm)].map(([, title]) =>
        title
          .toLowerCase()
          .replace(/[^\w -]/g, "")
          .replaceAll(" ", "-"),
      );
    const broken = linksIn(page).filter(([, path, anchor]) => {
      const file = path ? join(dirname(page), path) : page;
      return !existsSync(join(REPOSITORY, file)) || (anchor && !anchorsOf(file).includes(anchor));
    });
    expect(broken.map(([link]) => link)).toEqual([]);
  });

  test("the source paths that it names exist", () => {
    expect(sourcePathsIn(page).filter((path) => !existsSync(join(REPOSITORY, path)))).toEqual([]);
  });
});

test("a source path is found inside a command and before a placeholder, and not in an example", () => {
  expect(sourcePathsIn("CONTRIBUTING.md")).toEqual(
    expect.arrayContaining(["src/core/policy", "src/ui/cli/commands/", "test/architecture.test.ts"]),
  );
  expect(sourcePathsIn("docs/library.md")).not.toContain("src/main.ts");
});

test("the README links to every page", () => {
  expect(markdownIn("docs").filter((page) => !textOf("README.md").includes(`(${page})`))).toEqual([]);
});

test("the command reference is what `npm run docs` writes", async () => {
  expect(textOf(PAGE)).toBe(await cliReference());
});

test.each(Object.keys(COMMANDS))("the help of %s has examples that parse", async (name) => {
  const { examples } = await loadCommand(name);
  expect(examples.length).toBeGreaterThan(0);
  for (const example of examples) await parseCommandLine(example.replace(/\)$/, ""));
});
