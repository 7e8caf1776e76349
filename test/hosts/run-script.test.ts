import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { expect, test, vi } from "vitest";
import { childrenOf, processFile } from "../../src/core/os/processes.ts";
import { TICKETS } from "../../src/core/state/layout.ts";
import { SETUPS } from "../../src/tools/setup/setups.ts";
import { describeSupervised, isRunning, uniqueSleep } from "../sandbox/support.ts";
import { asHostReads, callsOf, runAsHost } from "../support/hooks.ts";
import { SECRET, testWorld } from "../support/world.ts";

async function installed(files = {}) {
  const policy = "version: 1\nextends: [coding]\nallow: { shell: [uname] }\n";
  const world = testWorld({ policy, files: { ".env": `TOKEN=${SECRET}\n`, "copy.txt": SECRET, ...files } });
  for (const args of [
    ["trust", "--yes"],
    ["init", "--host", "codex", "--yes", "--no-trial"],
  ])
    expect(await world.ambit(args)).toMatchObject({ status: 0 });
  const hook = SETUPS.codex.installedCommand(world.env);
  const calls = callsOf("codex", world);
  const rewritten = async (command, installedHook = hook) =>
    asHostReads("codex", (await runAsHost(installedHook, world, calls.shell(command))).stdout).input.command;
  await runAsHost(hook, world, calls.plan());
  await vi.waitFor(() => expect(existsSync(join(world.state, "run/hook.listener"))).toBe(true), 30_000);
  /** With no Node to fall back on. */
  const served = async (command) => (await rewritten(command)).replace(/(?<=ambit-run\.bash'? )\S+/, "/bin/false");
  const start = async (command) => {
    const child = spawn("/bin/sh", ["-c", `exec ${await served(command)}`], { cwd: world.project, env: world.env });
    await once(child.stdout, "data");
    const ended = Promise.all([text(child.stdout), text(child.stderr), once(child, "exit")]);
    return { child, ended: ended.then(([stdout, stderr, [status]]) => ({ stdout, stderr, status })) };
  };
  const resident = () => Number(readFileSync(join(world.state, "run/resident.pid"), "utf8"));
  return { world, hook, rewritten, served, start, resident };
}

describeSupervised("a hooked command that bash hands to the resident", () => {
  test("works on each kind of stream, in a new sandbox and in a spare, and its output is masked", async () => {
    const { world, served } = await installed({
      "job.sh": "cat; cat copy.txt; echo; echo wrong >&2; printf end; exit 3",
    });
    const run = async (around, input = "typed\n") =>
      runAsHost(around.replace("RUN", await served("sh job.sh")), world, input);
    const { stdout: apart, ...rest } = await run("RUN");
    expect([apart, rest]).toEqual([expect.stringMatching(/^typed\n.+\nend$/), { status: 3, stderr: "wrong\n" }]);
    expect(apart).not.toContain(SECRET);
    const merged = apart.replace(/end$/, "wrong\nend");
    const expected = {
      RUN: apart,
      "cat | RUN 2>/dev/null | cat": apart,
      "RUN 2>&1 | cat": merged,
      "RUN </dev/null": apart.replace("typed\n", ""),
      "cat >~/in; { echo before; RUN <~/in; echo after; } >~/out 2>&1; cat ~/out": `before\n${merged}after\n`,
      "echo before >~/out; RUN >>~/out; cat ~/out": `before\n${apart}`,
    };
    for (const [around, stdout] of Object.entries(expected)) expect((await run(around)).stdout, around).toBe(stdout);

    // Input that it does not read is still there for the host's shell.
    expect((await runAsHost(`${await served("echo ran")}; cat`, world, "left")).stdout).toBe("ran\nleft");
    const many = await runAsHost(`${await served("head -c 3000000 /dev/zero")} | (sleep 0.2; wc -c)`, world);
    expect(many.stdout.trim()).toBe("3000000");
    // The host's own socket takes more than it holds, and still blocks afterwards.
    const direct = await runAsHost(
      `${await served("head -c 3000000 /dev/zero")}; grep flags /proc/self/fdinfo/1`,
      world,
    );
    expect(direct.stdout.slice(3_000_000)).toBe("flags:\t02\n");
    expect((await runAsHost(`${await served("yes")} | head -n 1`, world)).stdout).toBe("y\n");
    expect((await runAsHost(`umask 027; ${await served("umask")}`, world)).stdout).toBe("0027\n");
  });

  test("leaves no descriptor open in the resident", async () => {
    const { world, served, resident } = await installed();
    const countAfter = async (commands) => {
      for (let count = 0; count < commands; count++) await runAsHost(await served("echo ran"), world);
      return readdirSync(`/proc/${resident()}/fd`).length;
    };
    const before = await countAfter(3);
    // A spare that is being started or ended holds a few.
    await countAfter(20);
    await vi.waitFor(async () => expect((await countAfter(0)) - before).toBeLessThan(12), 30_000);
  });

  test("runs once, is held like any other, and goes to Node if it runs outside or the settings are older", async () => {
    const { world, hook, rewritten, served } = await installed({ "wipe.sh": "rm -r src", "src/a.txt": "" });
    const once = await rewritten("echo ran");
    expect(await runAsHost(`${once}; ${once}`, world)).toMatchObject({ stdout: "ran\n", status: 126 });
    const held = await runAsHost(await served("sh wipe.sh"), world);
    expect([held.status, held.stderr, world.exists("src/a.txt")]).toEqual([
      125,
      expect.stringContaining("ambit approve"),
      true,
    ]);
    expect(await runAsHost(await served("uname"), world)).toMatchObject({ stdout: "", status: 1 });
    expect(await runAsHost(await rewritten("uname"), world)).toMatchObject({ stdout: "Linux\n", status: 0 });
    expect(await rewritten("true", hook.replace(" --bash-client", ""))).toContain("ambit-run.cjs");
  });

  test("gets the script's signals, ends with the script or the resident, and leaves a job its output", async () => {
    const sleep = uniqueSleep();
    const { world, served, start, resident } = await installed({
      "wait.sh": `trap 'echo stopping; exit 7' TERM; echo waiting; ${sleep} & wait`,
      "job.sh": "until [ -e go ]; do sleep 0.05; done; cat copy.txt; echo ' later'",
    });
    const signalled = await start("exec sh wait.sh");
    signalled.child.kill("SIGTERM");
    expect(await signalled.ended).toMatchObject({ stdout: "stopping\n", status: 7 });

    const killed = await start("sh wait.sh");
    killed.child.kill("SIGKILL");
    await killed.ended;
    await vi.waitFor(() => expect(isRunning(sleep)).toBe(false), 30_000);

    const { stdout } = await runAsHost(`${await served("sh job.sh &")}; touch go`, world);
    expect([stdout.endsWith(" later\n"), stdout.includes(SECRET)]).toEqual([true, false]);

    // While the supervisor is stopped, a command that has been taken cannot begin.
    const supervisor = childrenOf(resident()).find((pid) => processFile(pid, "cmdline").includes("supervisor"));
    const command = await served("touch made");
    process.kill(supervisor, "SIGSTOP");
    const early = spawn("/bin/sh", ["-c", `exec ${command}`], { cwd: world.project, env: world.env });
    await vi.waitFor(() => expect(readdirSync(join(world.state, TICKETS.path))).toEqual([]), 30_000);
    early.kill("SIGTERM");
    await vi.waitFor(() => expect(processFile(early.pid, "status")).toMatch(/State:\s+S.*ShdPnd:\s+0+\n/s));
    process.kill(supervisor, "SIGCONT");
    expect([(await once(early, "exit"))[0], world.exists("made")]).toEqual([143, false]);

    const orphaned = await start("sh wait.sh");
    process.kill(resident(), "SIGTERM");
    expect(await orphaned.ended).toMatchObject({ status: 126, stderr: expect.stringContaining("ambit undo") });
    await vi.waitFor(() => expect(isRunning(sleep)).toBe(false), 30_000);
  });
});
