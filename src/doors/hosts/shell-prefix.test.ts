import { spawnSync } from "node:child_process";
import { chmodSync } from "node:fs";
import { expect, test } from "vitest";
import { callsOf, hook } from "../../../test/support/hooks.ts";
import { describeWith, hasProgram } from "../../../test/support/needs.ts";
import { SECRET, testWorld } from "../../../test/support/world.ts";
import { commandLine } from "./rewrite.ts";
import { prefixScript } from "./shell-prefix.ts";

function setUp() {
  const files = { ".env": SECRET, "job.sh": "cat .env; echo ran", "src/a": "" };
  const world = testWorld({ policy: "version: 1\nextends: [coding]\n", files });
  const prefix = world.path("~/prefix");
  world.write(prefix, prefixScript({ node: process.execPath, stateFolder: world.state }, world.env));
  chmodSync(prefix, 0o755);
  const calls = callsOf("claude-code", world);
  const session = calls.plan().session_id;
  const env = { ...world.env, CLAUDE_CODE_SESSION_ID: session, AI_AGENT: "claude-code_agent" };
  const start = (script) => spawnSync(prefix, [script], { cwd: world.project, env, encoding: "utf8" });
  return {
    world,
    session,
    start,
    run: (command) => start(`true && eval "true" && eval ${commandLine([command])} < /dev/null && pwd -P >| /dev/null`),
    ask: (command) =>
      hook("claude-code", world, calls.shell(command), {
        env: { ...env, AMBIT_PREFIXED: `${world.state}:${session}` },
      }),
  };
}

describeWith("bubblewrap", hasProgram("bwrap"), "the shell prefix", () => {
  test("confines a session from its first hook on, and refuses a script that it cannot take apart", async () => {
    const { run, start, ask } = setUp();
    expect(run("sh job.sh").stdout).toContain(SECRET);
    expect(await ask("sh job.sh")).toMatchObject({ verdict: "allow", input: undefined });
    expect(run("sh job.sh").stdout).toBe("ran\n");
    expect(start("sh job.sh")).toMatchObject({ status: 126, stdout: "" });
  });

  test("does not take a command's arrival for a yes at the prompt", async () => {
    const { world, run, ask } = setUp();
    const { input } = await ask("rm -r src");
    expect([run("rm -r src").status, world.exists("src")]).toEqual([126, true]);
    expect([run(input.command).status, world.exists("src")]).toEqual([0, false]);
  });

  test("leaves alone, once, the command that the person has just typed", async () => {
    const { world, session, run, ask } = setUp();
    await ask("true");
    const typed = 'sh "job.sh"';
    const type = (timestamp, sessionId) =>
      world.write("~/.claude/history.jsonl", `${JSON.stringify({ display: `!${typed}`, timestamp, sessionId })}\n`);
    const isPlain = () => run(typed).stdout.includes(SECRET);
    type(Date.now() - 60_000, session);
    expect(isPlain()).toBe(false);
    type(Date.now(), "another");
    expect(isPlain()).toBe(false);
    type(Date.now(), session);
    expect([isPlain(), isPlain()]).toEqual([true, false]);
  });

  test("trusts a history that no policy lets an agent write", async () => {
    const world = testWorld({ policy: 'version: 1\nallow: { write: ["~"] }\n' });
    const writing = (name) => hook("claude-code", world, callsOf("claude-code", world).write(world.path(name)));
    expect(await writing("~/.claude/history.jsonl")).toMatchObject({ verdict: "deny" });
    expect(await writing("~/.claude/notes.txt")).toMatchObject({ passes: true });
  });
});
