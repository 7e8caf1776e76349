import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { chmodSync, existsSync, mkdirSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { latestRecords } from "../../src/core/audit/read.ts";
import { sendSignal } from "../../src/core/os/processes.ts";
import { probeSandbox } from "../../src/core/sandbox/probe.ts";
import { isInBackground } from "../../src/core/state/background.ts";
import { issueTicket } from "../../src/doors/hosts/ticket.ts";
import { Resident } from "../../src/doors/resident/resident.ts";
import { AMBIT, SECRET, testWorld } from "../support/world.ts";
import { CODING, describeSupervised, isRunning, uniqueSleep, unsupervisedIn } from "./support.ts";

const PATIENT = { timeout: 20_000 };

function runWorld(files = {}) {
  const world = testWorld({ policy: CODING, files });
  const options = ["run", "--policy", world.policy];
  const facts = {
    origin: { policy: world.policy, cwd: world.project, agent: "coder", session: "one" },
    session: "one",
    cwd: world.project,
  };
  return {
    ...world,
    run: (text, more) => world.ambit([...options, "--shell", text], more),
    start: (text) =>
      spawn(process.execPath, [AMBIT, ...options, "--shell", text], { cwd: world.project, env: world.env }),
    ticket: (command, more) =>
      issueTicket(world.state, {
        ...facts,
        command,
        grants: [],
        background: false,
        readOnly: false,
        keeps: "nothing",
        ...more,
      }),
    redeem: (id, text) => world.ambit(["run", "--ticket", id, "--shell", text]),
    residentPid: () => Number(readFileSync(join(world.state, "run/resident.pid"), "utf8")),
  };
}

/** A bubblewrap that refuses one option, as an older or a restricted one would. */
function withLesserBubblewrap(world, option, complaint) {
  const real = execFileSync("sh", ["-c", "command -v bwrap"], { encoding: "utf8" }).trim();
  world.write(
    "~/old/bwrap",
    `#!/bin/sh\ncase "$*" in *${option}*) echo "bwrap: ${complaint}" >&2; exit 1;; esac\nexec ${real} "$@"\n`,
  );
  chmodSync(world.path("~/old/bwrap"), 0o755);
  return { ...world.env, PATH: `${world.path("~/old")}:${world.env.PATH}` };
}

describeSupervised("ambit run", () => {
  test("passes streams and the status, and has its own for refused, held, late and wrong", async () => {
    const world = runWorld({ "src/a": "a", "clean.sh": "rm -r src" });
    expect(await world.run("cat; echo oops >/dev/stderr; exit 9", { input: "in" })).toEqual({
      status: 9,
      stdout: "in",
      stderr: "oops\n",
    });
    expect(await world.run("cat .env")).toMatchObject({ status: 126, stderr: expect.stringContaining("deny.read") });
    expect(await world.run("sh clean.sh")).toMatchObject({
      status: 125,
      stderr: expect.stringContaining("ambit approve"),
    });
    expect((await world.ambit(["run", "--policy", world.policy, "--timeout", "0.1", "--", "sleep", "30"])).status).toBe(
      124,
    );
    expect((await world.ambit(["run", "true"])).status).toBe(2);
    world.write("ambit.yaml", "version: 1\nalow: {}\n");
    expect(await world.run("true")).toMatchObject({ status: 2, stderr: expect.stringContaining("ambit.yaml:2") });
  });

  test("runs a refused command once after a person approves it", async () => {
    const world = runWorld({ "src/a": "a" });
    const [, id] = /ambit approve (\w+)/.exec((await world.run("rm -r src")).stderr);
    expect((await world.ambit(["approve", id, "--yes"])).status).toBe(0);
    expect(await world.run("rm -r src")).toEqual({ status: 0, stdout: "", stderr: "" });
    expect(world.exists("src")).toBe(false);
  });

  test("passes a signal on, and keeps what a run that was killed had written", async () => {
    const world = runWorld({ "wait.sh": "trap 'exit 5' INT; echo > made; echo ready; $1" });
    const sleep = uniqueSleep();
    for (const [signal, status] of [
      ["SIGKILL", null],
      ["SIGINT", 5],
    ]) {
      const child = world.start(`exec sh wait.sh '${sleep}'`);
      await once(child.stdout, "data");
      await expect.poll(() => isRunning(`\n${sleep}`), PATIENT).toBe(true);
      child.kill(signal);
      expect((await once(child, "exit"))[0]).toBe(status);
      await expect.poll(() => isRunning(sleep.slice(6)), PATIENT).toBe(false);
      expect(world.exists("made")).toBe(true);
    }
  });

  test("takes an approval and the agent's name from a ticket, once", async () => {
    const world = runWorld({ "src/a": "a" });
    const id = world.ticket("rm -r src", { grants: [{ op: "delete", target: world.path("src") }] });
    expect((await world.ambit(["run", "--ticket", id, "--policy", world.policy, "--shell", "rm -r src"])).status).toBe(
      2,
    );
    expect((await world.redeem(id, "rm -r src")).status).toBe(0);
    expect(latestRecords(world.state, { agent: "coder", op: "shell", result: "confirmed" }, 9)).not.toEqual([]);
    world.write("src/a", "again");
    expect((await world.redeem(id, "rm -r src")).status).toBe(126);
    expect(world.exists("src/a")).toBe(true);
  });

  test("changes nothing but the temp folder on a read-only ticket", async () => {
    const world = runWorld({ "write.sh": "echo x > made; echo temp > /tmp/x; cat /tmp/x" });
    expect((await world.redeem(world.ticket("sh write.sh", { readOnly: true }), "sh write.sh")).stdout).toBe("temp\n");
    expect(world.exists("made")).toBe(false);
  });

  test("carries a cd and an export over as far as the host's shell would", async () => {
    const world = runWorld({ "src/a": "" });
    const run = async (text, keeps) => (await world.redeem(world.ticket(text, { keeps }), text)).stdout;
    const show = 'echo "${PWD##*/} $A $B"';
    await run("cd src; export A=1", "folder");
    expect(await run(`export B=2; ${show}`, "folder-and-variables")).toBe("src  2\n");
    expect(await run(`${show}; unset B; cd ..`, "folder-and-variables")).toBe("src  2\n");
    expect(await run(show, "folder-and-variables")).toBe("project  \n");
  });

  test("under another supervisor says why, still hides secrets, and can undo a write and a delete", async () => {
    const world = runWorld({
      ".env": SECRET,
      "src/a": "a",
      "src/b": "b",
      "go.sh": "cat .env; echo x > src/a; rm src/b",
    });
    const { ambit, confined } = unsupervisedIn(world);
    expect((await ambit(["doctor"])).stdout).toMatch(/snapshot: .*\n.*EBUSY.*\n.*Another supervisor/);
    const { status, stdout, stderr } = await confined("sh go.sh");
    expect([status, stdout, world.exists("src/b")]).toEqual([0, "", false]);
    await ambit(["undo", /ambit undo (\w+)/.exec(stderr)[1], "--yes", "--policy", world.policy]);
    expect(["src/a", "src/b"].map(world.read)).toEqual(["a", "b"]);
  });

  test("without a sandbox refuses a script", async () => {
    const world = runWorld({ "make.sh": "touch made" });
    const env = withLesserBubblewrap(world, "--unshare-user", "setting up uid map: Permission denied");
    expect(await probeSandbox(env)).toMatchObject({ level: "none", problem: expect.stringContaining("uid map") });
    expect((await world.run("sh make.sh", { env })).status).toBe(126);
    expect(world.exists("made")).toBe(false);
  });
});

describeSupervised("the resident", () => {
  test("follows a changed policy on the next call", async () => {
    const world = runWorld({ note: "text", "show.sh": "cat note" });
    expect((await world.run("sh show.sh")).stdout).toBe("text");
    world.write("ambit.yaml", JSON.stringify({ ...CODING, deny: { read: ["note"] } }));
    expect((await world.run("sh show.sh")).stdout).toBe("");
  });

  test("makes way for a client in another user namespace", async () => {
    const world = runWorld();
    await world.run("true");
    const args = ["--map-current-user", process.execPath, AMBIT, "run", "--policy", world.policy, "--", "echo", "ran"];
    expect(String(execFileSync("unshare", args, { cwd: world.project, env: world.env }))).toBe("ran\n");
  });

  test("keeps one session for a repository that has only the user's policy", async () => {
    const files = { "~/.config/ambit/ambit.yaml": JSON.stringify(CODING), "sub/a": "" };
    const world = testWorld({ files, git: true });
    await world.ambit(["run", "--", "sh", "-c", 'echo kept > "$(mktemp --suffix .note)"; true']);
    const { stdout } = await world.ambit(["run", "--shell", "cd /tmp; cat *.note"], { cwd: world.path("sub") });
    expect(stdout).toBe("kept\n");
  });

  test("does not let an untrusted policy file above widen the project", async () => {
    const files = {
      "~/.config/ambit/ambit.yaml": JSON.stringify(CODING),
      "~/ambit.yaml": "version: 1",
      "~/diary": SECRET,
    };
    const world = testWorld({ files: { ...files, own: "own", "look.sh": "cat own ~/diary" } });
    expect((await world.ambit(["run", "--", "sh", "look.sh"])).stdout).toBe("own");
  });

  test("takes its servers along when killed or stopped, and the next call starts another", async () => {
    const world = runWorld();
    for (const end of [() => sendSignal(world.residentPid(), "SIGKILL"), () => world.ambit(["stop"])]) {
      const sleep = uniqueSleep();
      expect((await world.run(`${sleep} >&- 2>&- &`)).status).toBe(0);
      await expect.poll(() => isRunning(sleep), PATIENT).toBe(true);
      await end();
      await expect.poll(() => isRunning(sleep), PATIENT).toBe(false);
    }
    expect(isInBackground(world.state, "resident")).toBe(false);
    expect(readdirSync(join(world.state, "sandbox/sessions"))).toEqual([]);
  });
});

test("there is one resident at a time, and it makes way for a newer one and exits when idle", async () => {
  const { state } = testWorld();
  mkdirSync(state, { recursive: true });
  let isBusy = true;
  const old = await Resident.start(state, [() => ({ close() {}, isBusy: () => isBusy })], 10);
  expect(await Resident.start(state, [])).toBeUndefined();
  expect([old.isOutdated(), old.isOutdated("another build")]).toEqual([false, true]);
  await old.retire();
  await (await Resident.start(state, [], 10)).ended;
  expect(isInBackground(state, `resident-${process.pid}`)).toBe(true);
  isBusy = false;
  await old.ended;
  expect(readdirSync(join(state, "run")).filter((name) => name.endsWith(".pid"))).toEqual([]);
});

test("a resident whose state folder was removed before it had started does not make it again", async () => {
  const removed = testWorld().path("~/removed");
  expect([await Resident.start(removed, [], 10), existsSync(removed)]).toEqual([undefined, false]);
});
