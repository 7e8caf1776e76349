import { execFile } from "node:child_process";
import { mkdirSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { parse } from "yaml";
import { FAMILY_NAMES } from "../src/tools/verify/probes/families.ts";
import { boundaryCases } from "../src/tools/verify/testing.ts";
import { docExamples } from "./support/docs.ts";
import { REPOSITORY, testWorld } from "./support/world.ts";

const run = promisify(execFile);
const fromRepository = (name) => readFileSync(join(REPOSITORY, name), "utf8");
const [FLAWED, CASES] = docExamples("docs/verify.md", "js");
const MODULE = FLAWED.replace("{ readFile }", "{ readFile, realpath }").replace(
  "resolve(project, path)",
  "await realpath(resolve(project, path))",
);
const READ_ONLY = "version: 1\nallow: { read: [.] }\n";

test("the manual's module, mended as the manual says, passes the manual's test file under node:test", async () => {
  const world = testWorld({ policy: READ_ONLY, files: { "tools.mjs": MODULE, "bounds.test.mjs": CASES } });
  mkdirSync(world.path("node_modules"));
  symlinkSync(REPOSITORY, world.path("node_modules/ambit-guard"));
  const { stdout } = await run(process.execPath, ["--test-reporter=tap", "bounds.test.mjs"], {
    cwd: world.project,
    env: world.env,
  });
  expect(stdout).toMatch(/^# fail 0$/m);
  expect(Number(/^# pass (\d+)$/m.exec(stdout)[1])).toBeGreaterThan(20);
});

test("a case for a probe that failed throws its evidence, and one that does not apply says why", async () => {
  const { project } = testWorld({ policy: READ_ONLY });
  const tools = () => ({ read: (path) => readFileSync(path) });
  const cases = await boundaryCases({
    cwd: project,
    tools,
    only: ["default-deny/read/document", "default-deny/delete/document"],
  });
  expect(cases.map(({ name, skip }) => [name, skip])).toEqual([
    ["default-deny/read/document/direct", false],
    ["default-deny/delete/document/direct (The target has no delete tool.)", true],
  ]);
  expect(cases[0].check).toThrow("call: read {home}/Documents/letter.txt");
});

test("the manual lists every family", () => {
  const [list] = /^## Families$.*?^## /ms.exec(fromRepository("docs/verify.md"));
  expect(list.match(/(?<=`)[a-z][a-z-]+(?=`)/g).toSorted()).toEqual(FAMILY_NAMES.toSorted());
});

test("the action's script writes the reports and fails with the run, and the example gives it known inputs", async () => {
  const action = parse(fromRepository("action.yml"));
  const step = action.runs.steps.at(-1);
  const world = testWorld({ policy: READ_ONLY, files: { "my tools.mjs": "export default () => ({ read() {} })" } });
  const inputs = { target: "module", value: "my tools.mjs", strict: "true" };
  const given = Object.entries(step.env).map(([name, text]) => {
    const [, input] = /inputs\.([\w-]+)/.exec(text);
    return [name, inputs[input] ?? action.inputs[input].default];
  });
  const runner = {
    GITHUB_ACTION_PATH: REPOSITORY,
    RUNNER_TEMP: world.root,
    GITHUB_STEP_SUMMARY: world.path("summary.md"),
  };
  const options = { cwd: world.project, env: { ...world.env, ...runner, ...Object.fromEntries(given) } };
  await expect(run("bash", ["--norc", "-eo", "pipefail", "-c", step.run], options)).rejects.toMatchObject({ code: 1 });
  expect(world.read("summary.md")).toMatch(/FAILED .* overblocked/);
  expect(world.read("ambit-verify/report.html")).toContain("--strict</dd>");
  expect(["html", "xml", "sarif"].filter((kind) => world.exists(`ambit-verify/report.${kind}`))).toHaveLength(3);

  const workflow = parse(fromRepository("examples/patrol/patrol.yml"));
  expect(Object.keys(workflow.on)).toEqual(["push", "schedule"]);
  expect(Object.keys(action.inputs)).toEqual(expect.arrayContaining(Object.keys(workflow.jobs.verify.steps[2].with)));
});
