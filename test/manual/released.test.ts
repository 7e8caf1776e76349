// What people copied from the manual of an earlier release must go on working.
// test/docs.test.ts checks the policies and command lines of the same copy.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, symlinkSync } from "node:fs";
import { text as read } from "node:stream/consumers";
import { expect, test } from "vitest";
import { loadScenarios } from "../../src/tools/verify/scenarios/load.ts";
import { docExamples } from "../support/docs.ts";
import { REPOSITORY, SECRET, testWorld } from "../support/world.ts";

const released = (language) => docExamples("test/fixtures/manual-0.1.0.md", language);
const [README_POLICY] = released("yaml");
const programWith = (words) => released("js").find((code) => code.includes(words));

/** Detached, so that nothing can ask on the terminal of whoever runs the tests. */
async function outputOf(code, options) {
  const world = testWorld(options);
  world.write("example.mjs", code);
  mkdirSync(world.path("~/node_modules"));
  symlinkSync(REPOSITORY, world.path("~/node_modules/ambit-guard"));
  const child = spawn(process.execPath, ["example.mjs"], { cwd: world.project, env: world.env, detached: true });
  const [stdout, stderr, [status]] = await Promise.all([read(child.stdout), read(child.stderr), once(child, "exit")]);
  expect(status, stdout + stderr).toBe(0);
  return stdout;
}

test("its scenario loads", () => {
  const world = testWorld({ files: { "own/port.yaml": released("yaml").find((text) => text.includes("task:")) } });
  expect(loadScenarios([world.path("own")]).at(-1).name).toBe("port");
});

test.each([
  ["debug.log", "deny\n"],
  ["readyTools", "notes/todo.txt:1: Buy milk\n"],
  ["guard.tool", "AmbitDenied\n"],
  ["out/report.txt", "deny\n"],
  ["guard.narrow", "allow\ndeny\ndeny\n"],
  ["terminalConfirm", "AmbitDenied\n"],
  ["guard.shell(", "0 a\n\n"],
])("its program with %s prints what it did", async (words, printed) => {
  const files = { "debug.log": "", ".env": `TOKEN=${SECRET}\n` };
  expect(await outputOf(programWith(words), { policy: README_POLICY, files })).toBe(printed);
});

test("its tool module passes its test file", async () => {
  const files = { "tools.mjs": programWith("export default") };
  const output = await outputOf(programWith("boundaryCases"), { policy: "version: 1\nallow: { read: [.] }\n", files });
  expect(output).toMatch(/ pass [1-9]\d+$/m);
});
