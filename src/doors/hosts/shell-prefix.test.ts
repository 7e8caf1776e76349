import { spawnSync } from "node:child_process";
import { chmodSync, rmSync, symlinkSync } from "node:fs";
import { expect, test } from "vitest";
import { callsOf, hook } from "../../../test/support/hooks.ts";
import { describeWith, hasBubblewrap } from "../../../test/support/needs.ts";
import { SECRET, testWorld } from "../../../test/support/world.ts";
import { latestRecords } from "../../core/audit/read.ts";
import { trustPolicy } from "../../core/config/trust.ts";
import { commandLine } from "./rewrite.ts";
import { prefixScript } from "./shell-prefix.ts";

async function setUp() {
  const files = { ".env": SECRET, "job.sh": "cat .env; echo ran", "src/a": "" };
  const world = testWorld({ policy: "version: 1\nextends: [coding]\n", files });
  await trustPolicy(world.policy, world.env);
  const node = world.path("~/node");
  symlinkSync(process.execPath, node);
  const prefix = world.path("~/prefix");
  world.write(prefix, prefixScript({ node, stateFolder: world.state }, world.env));
  chmodSync(prefix, 0o755);
  const calls = callsOf("claude-code", world);
  const session = calls.plan().session_id;
  const env = { ...world.env, CLAUDE_CODE_SESSION_ID: session, AI_AGENT: "claude-code_agent" };
  const start = (script, cwd = world.project, more = {}) =>
    spawnSync(prefix, [script], { cwd, env: { ...env, ...more }, encoding: "utf8" });
  return {
    world,
    session,
    start,
    run: (command, cwd?, more?) =>
      start(`true && eval "true" && eval ${commandLine([command])} < /dev/null && pwd -P >| /dev/null`, cwd, more),
    ask: (command) =>
      hook("claude-code", world, calls.shell(command), {
        node,
        env: { ...env, AMBIT_PREFIXED: `${world.state}:${session}` },
      }),
  };
}

describeWith("bubblewrap", hasBubblewrap(), "the shell prefix", () => {
  test("confines a session from its first command on, and refuses a script that it cannot take apart", async () => {
    const { run, start, ask } = await setUp();
    expect(run("sh job.sh").stdout).toBe("ran\n");
    expect(await ask("sh job.sh")).toMatchObject({ verdict: "allow", input: undefined });
    expect(run("sh job.sh").stdout).toBe("ran\n");
    expect(start("sh job.sh")).toMatchObject({ status: 126, stdout: "" });
  });

  test("does not take a command's arrival for a yes at the prompt", async () => {
    const { world, run, ask } = await setUp();
    const { input } = await ask("rm -r src");
    expect([run("rm -r src").status, world.exists("src")]).toEqual([126, true]);
    expect([run(input.command).status, world.exists("src")]).toEqual([0, false]);
  });

  test("leaves an unguarded session alone wherever it goes, until another process resumes it in a project", async () => {
    const { world, run } = await setUp();
    expect(run("echo here", world.home, { CLAUDE_PID: "0" }).stdout).toBe("here\n");
    expect(run("sh job.sh", world.project, { CLAUDE_PID: "0" }).stdout).toContain(SECRET);
    expect(run("sh job.sh", world.project, { CLAUDE_PID: "00" }).stdout).toBe("ran\n");
  });

  test("runs nothing if Ambit does not say whether the session is guarded", async () => {
    const { world, run } = await setUp();
    rmSync(world.path("~/node"));
    world.write("~/node", "#!/bin/sh\nexit 1\n");
    chmodSync(world.path("~/node"), 0o755);
    expect(run("sh job.sh")).toMatchObject({ status: 126, stdout: "" });
  });

  test("confines a command that the person has just typed, as the model may have changed what it runs", async () => {
    const { world, session, run, ask } = await setUp();
    await ask("sh job.sh");
    const entry = { display: "!sh job.sh", timestamp: Date.now(), sessionId: session };
    world.write("~/.claude/history.jsonl", `${JSON.stringify(entry)}\n`);
    expect(run("sh job.sh").stdout).toBe("ran\n");
  });

  test("lets a command read a skill, which is logged as allowed", async () => {
    const { world, run, ask } = await setUp();
    world.write("~/.claude/skills/a/SKILL.md", "words");
    const command = "cat ~/.claude/skills/a/SKILL.md";
    expect(await ask(command)).toMatchObject({ verdict: "allow" });
    expect(run(command).stdout).toBe("words");
    expect([...new Set(latestRecords(world.state, {}, 9).map(({ result }) => result))]).toEqual(["allowed"]);
  });
});
