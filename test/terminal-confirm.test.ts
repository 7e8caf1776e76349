import { spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { describeWith, hasProgram } from "./support/needs.ts";
import { AMBIT, REPOSITORY, testWorld } from "./support/world.ts";

const QUESTION = "Allow this once?";

/** Deletes the files that it is given, all at once, as soon as a file called `go` exists. */
const AGENT = `
import { existsSync } from "node:fs";
import { setTimeout } from "node:timers/promises";
import { createGuard, terminalConfirm } from ${JSON.stringify(join(REPOSITORY, "dist/index.js"))};
const [timeout, ...names] = process.argv.slice(2);
const guard = await createGuard({ policy: { version: 1, otherwise: "ask" }, confirm: terminalConfirm, confirmTimeout: +timeout });
while (!existsSync("go")) await setTimeout(10);
await Promise.allSettled(names.map((name) => guard.fs.unlink(name)));
await guard.close();
`;

function start(names, { onTerminal = true, timeout = 50_000 } = {}) {
  const world = testWorld({ files: { "agent.mjs": AGENT, ...Object.fromEntries(names.map((name) => [name, ""])) } });
  const agent = [process.execPath, "agent.mjs", String(timeout), ...names];
  const [program, ...args] = onTerminal
    ? ["python3", "-c", "import pty, sys; pty.spawn(sys.argv[1:])", ...agent]
    : agent;
  const child = spawn(program, args, { cwd: world.project, env: world.env, detached: true });
  onTestFinished(() => void child.kill("SIGKILL"));
  const session = {
    world,
    screen: "",
    ended: once(child, "exit"),
    type: (keys) => child.stdin.write(keys),
    go: () => world.write("go", ""),
    shows: (text, times = 1) =>
      vi.waitFor(() => expect(session.screen.split(text).length).toBeGreaterThan(times), { timeout: 50_000 }),
  };
  child.stdout.on("data", (text) => {
    session.screen += text;
  });
  return session;
}

describeWith("python3", hasProgram("python3"), "at a terminal", () => {
  test("questions come one at a time, and only a yes is a yes", async () => {
    const { world, type, go, shows, ended } = start(["a", "b", "c"]);
    go();
    for (const [index, keys] of ["Yes\r", "\r", "yeah\r"].entries()) {
      await shows(QUESTION, index + 1);
      type(keys);
    }
    await ended;
    expect(["a", "b", "c"].map(world.exists)).toEqual([false, true, true]);
  });

  test("s is a yes for the session, on record", async () => {
    const { world, type, go, shows, ended } = start(["a"]);
    go();
    await shows("s for this session");
    type("s\r");
    await ended;
    expect([world.exists("a"), (await world.ambit(["log", "--json"])).stdout]).toEqual([
      false,
      expect.stringContaining("forSession"),
    ]);
  });

  test("what was typed before the question does not answer it", async () => {
    const { world, type, go, shows, ended } = start(["a"]);
    type("y\ryes");
    await shows("yes");
    go();
    await shows(QUESTION);
    type("\r");
    await ended;
    expect(world.exists("a")).toBe(true);
  });

  test("a target cannot redraw the question", async () => {
    const session = start(["a\u001b[2J\r\ndelete harmless\u202e"]);
    session.go();
    await session.shows(QUESTION);
    expect(session.screen).toContain("a\\u001b[2J\\r\\ndelete harmless\\u202e");
    for (const forged of ["\u001b[2J", "\ndelete harmless", "\u202e"]) expect(session.screen).not.toContain(forged);
  });

  test("an unanswered question ends as a no, and lets the program end", async () => {
    const { world, go, ended } = start(["a"], { timeout: 200 });
    go();
    await ended;
    expect(world.exists("a")).toBe(true);
  });
});

test("without a terminal the answer is no, whatever is piped in", async () => {
  const { world, type, go, ended } = start(["a"], { onTerminal: false });
  type("y\n");
  go();
  expect(await ended).toEqual([0, null]);
  expect(world.exists("a")).toBe(true);
});

describeWith("python3", hasProgram("python3"), "ambit run at a terminal", () => {
  test("spends an approval that was given by id, and asks nothing", async () => {
    const world = testWorld({ policy: "otherwise: ask\nallow: { read: [.], spawn: [rm] }", files: { a: "" } });
    const run = ["run", "--policy", world.policy, "--", "rm", "a"];
    const [, id] = /ambit approve (\w+)/.exec((await world.ambit(run)).stderr);
    await world.ambit(["approve", id]);
    const args = ["-c", "import pty, sys; pty.spawn(sys.argv[1:])", process.execPath, AMBIT, ...run];
    const child = spawn("python3", args, { cwd: world.project, env: world.env });
    onTestFinished(() => void child.kill("SIGKILL"));
    child.stdout.on("data", (text) => String(text).includes(QUESTION) && child.stdin.write("n\n"));
    await once(child, "exit");
    expect(world.exists("a")).toBe(false);
  });
});
