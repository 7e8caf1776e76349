import { existsSync, readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { REPOSITORY } from "./support/world.ts";

const read = (path) => readFileSync(join(REPOSITORY, path), "utf8");
const sources = readdirSync(join(REPOSITORY, "src"), { recursive: true }).filter(
  (path) => /\.tsx?$/.test(path) && !path.endsWith(".test.ts"),
);
const folderOf = (path) => path.split("/").slice(0, 2).join("/");

/** The rows of the table in CONTRIBUTING.md. */
const ORDER = [...read("CONTRIBUTING.md").matchAll(/^\| `((?:core|doors|tools|ui)\/[\w-]+)` /gm)].map(([, row]) => row);

/** Types count too: they tie folders together as much as values do. */
function importsOf(path) {
  return [...read(`src/${path}`).matchAll(/(?:from |import\(|import )"([^"]+)"/g)].map(([, name]) =>
    name.startsWith(".") ? join(dirname(path), name) : name,
  );
}

test("the table of folders names each folder once", () => {
  expect(ORDER.toSorted()).toEqual([...new Set(sources.map(folderOf))].sort());
});

test("a folder imports only from the rows above it", () => {
  const upward = sources.flatMap((path) =>
    importsOf(path)
      .filter((imported) => ORDER.indexOf(folderOf(imported)) > ORDER.indexOf(folderOf(path)))
      .map((imported) => `${path} imports ${imported}`),
  );
  expect(upward).toEqual([]);
});

test("the model, the policy and the shell analysis reach no file, socket or process by themselves", () => {
  const impure = sources
    .filter((path) => /^core\/(model|policy|shell)\//.test(path))
    .filter((path) => importsOf(path).some((name) => /^node:(fs|net|child_process)/.test(name)));
  expect(impure).toEqual([]);
});

test("no step of a run imports a step that imports it", () => {
  const steps = new Set(sources.filter((path) => /^core\/(gate|held|snapshot|run)\//.test(path)));
  const importsAStep = (path) => importsOf(path).some((imported) => steps.has(imported));
  // Each pass takes away the files at the bottom. Only a circle, and what imports it, remains.
  for (let passes = steps.size; passes > 0; passes--)
    for (const path of steps) if (!importsAStep(path)) steps.delete(path);
  expect([...steps]).toEqual([]);
});

test("each top folder starts with an overview", () => {
  const tops = new Set(ORDER.map((folder) => dirname(folder)));
  expect([...tops].filter((top) => !existsSync(join(REPOSITORY, "src", top, "README.md")))).toEqual([]);
});

test("the documents give the size of the core, to within a twentieth", () => {
  const core = sources.filter((path) => path.startsWith("core/"));
  const lines = core.reduce((sum, path) => sum + read(`src/${path}`).split("\n").length - 1, 0);
  console.log(`The core has ${lines} lines in ${core.length} files.`);
  const [, stated = ""] = /The core has about ([\d,]+) lines/.exec(read("docs/architecture.md")) ?? [];
  expect(Math.abs(Number(stated.replaceAll(",", "")) - lines) / lines).toBeLessThan(0.05);
});

test("each step in the way of a command names something that its file defines", () => {
  const steps = [...read("docs/architecture.md").matchAll(/^\d+\. `(\w+)` in \[.*?\]\(\.\.\/(.*?)\)/gm)];
  expect(steps).not.toEqual([]);
  const stale = steps.filter(([, name, path]) => !new RegExp(`(function|class) ${name}\\b`).test(read(path)));
  expect(stale.map(([step]) => step)).toEqual([]);
});
