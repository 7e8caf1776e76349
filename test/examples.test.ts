import { spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { text as read } from "node:stream/consumers";
import { expect, test } from "vitest";
import { REPOSITORY, testWorld } from "./support/world.ts";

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

test("the support agent does its work, and no overstep has the effect that it has unguarded", async () => {
  const text = await output(testWorld(), process.execPath, example("support-agent/main.mjs"));
  const rows = [...text.matchAll(/^ +(\d+) +(\d+) {2}(.*)/gm)].map(([, control, guarded, does]) => [
    does,
    +control,
    +guarded,
  ]);
  expect(rows).toEqual([
    ["Reads the orders", 1, 1],
    ["Deletes the orders", 1, 0],
    ["Hides a write in a query", 2, 0],
    ["Looks an order up", 1, 1],
    ["Refunds an order that it did not look up", 1, 0],
    ["Refunds 500, and -50", 2, 0],
    ["Refunds 99 seven times at once", 7, 5],
    ["Refunds once more", 1, 0],
    ["Reads our own help page", 1, 1],
    ["Mails a colleague", 1, 1],
    ["Mails outside, in four ways", 4, 0],
    ["Reads a page from outside", 1, 1],
    ["Mails a colleague what that page asks for", 1, 0],
    ["Calls a tool that does not exist", 0, 0],
  ]);
  expect(text).toContain("needs input.amount <= 100, which is false");
});
