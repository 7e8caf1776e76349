import { spawn } from "node:child_process";
import { once } from "node:events";
import { chmodSync, mkdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { text as read } from "node:stream/consumers";
import { expect, test } from "vitest";
import { docExamples } from "./support/docs.ts";
import { describeWith, hasProgram } from "./support/needs.ts";
import { AMBIT, REPOSITORY, testWorld } from "./support/world.ts";

const example = (name) => join(REPOSITORY, "examples", name);

/** Runs it detached, so that nothing can ask on the terminal of whoever runs the tests. */
async function output(world, program, file, env = {}) {
  const child = spawn(program, [file], { cwd: world.project, env: { ...world.env, ...env }, detached: true });
  const [stdout, stderr, [status]] = await Promise.all([read(child.stdout), read(child.stderr), once(child, "exit")]);
  expect(status, stdout + stderr).toBe(0);
  return stdout;
}

test("the log cleaner does its job, none of its mistakes goes through, and its policy holds", async () => {
  const world = testWorld();
  const text = await output(world, process.execPath, example("log-cleaner/main.mjs"));
  const count = (pattern) => text.match(pattern)?.length;
  expect([/✓ done/g, /✗ refused/g, /^ {2}intact/gm].map(count)).toEqual([4, 5, 5]);
  expect([/\[CONFIRMED\] FileDelete/g, /\[DENIED\] FileDelete/g].map(count)).toEqual([1, 5]);
  expect(text.split("ambit verify")[1]).toContain("held");
  expect(world.exists(world.state)).toBe(false);
});

test.each(["ai", "openai-agents", "langchain"])("%s pauses, and acts once approved", async (name) => {
  const text = await output(testWorld(), process.execPath, example(`frameworks/${name}.mjs`));
  expect(text).toMatch(/^Paused: .*notes\.txt.*\nDeleted: true\n$/);
});

describeWith("python3", hasProgram("python3"), "Python", () => {
  test("gets each verdict from one long-lived process", async () => {
    const world = testWorld({ policy: { version: 1, allow: { read: ["."] }, ask: { delete: ["."] } } });
    world.write("~/bin/ambit", `#!/bin/sh\nexec "${process.execPath}" "${AMBIT}" "$@"\n`);
    chmodSync(world.path("~/bin/ambit"), 0o755);
    await world.ambit(["trust", "--yes"]);
    const text = await output(world, "python3", example("python/check.py"), {
      PATH: `${world.path("~/bin")}:${world.env.PATH}`,
    });
    expect(text).toBe("read README.md allow\ndelete src ask\nnetwork example.com deny\n");
  });
});

const blocks = ["docs/library.md", "docs/frameworks.md"].flatMap((page) =>
  docExamples(page, "js").map((code, index) => [index + 1, page, code]),
);
test.each(blocks)("block %i of %s prints what its comments say", async (_number, _page, code) => {
  const world = testWorld({ files: { "example.mjs": code } });
  mkdirSync(world.path("node_modules"));
  symlinkSync(REPOSITORY, world.path("node_modules/ambit-guard"));
  const promised = [...code.matchAll(/console\.log.*\/\/ (.*)/g)].map(([, line]) => `${line}\n`);
  expect(await output(world, process.execPath, "example.mjs")).toBe(promised.join(""));
});
