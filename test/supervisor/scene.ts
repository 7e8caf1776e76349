import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, readFileSync, statfsSync } from "node:fs";
import { join } from "node:path";
import { afterEach, beforeAll, expect, onTestFinished } from "vitest";
import { stopBackground } from "../../src/core/state/background.ts";
import { actorIn, CODING, IS_ROOT } from "../sandbox/support.ts";
import { makeWorld } from "../support/world.ts";

/** The result of a command that succeeded with nothing from Ambit. */
export const QUIET = { status: 0, stderr: "" };
export const PYTHON = "/usr/bin/python3";
/** Shell text that says "ready" and then waits for a line of input, or for its end. */
export const PAUSE = "echo ready; read -r _ || true";

export const program = (name) => readFileSync(join(import.meta.dirname, "programs", name), "utf8");
export const eventually = (look) => expect.poll(look, { timeout: 15_000, interval: 20 });
/** Shell text that waits for a file. A job has no input to wait for. */
export const awaitFile = (name) => `until [ -e ${name} ]; do sleep 0.02; done`;
/** The id under which a call waits for a person, if it does. */
export const waitingId = ({ stderr }) => /ambit approve (\w+)/.exec(stderr)?.[1];

/**
 * A project with its own temp folder, and a person who works in it beside an agent. `files` are committed, and
 * `untracked` are not. With `setup.isControl` the agent's commands run without Ambit. The caller removes it.
 */
export function makeScene(setup, { policy = CODING, files = {}, untracked = {}, git = true } = {}) {
  const { state } = setup;
  const world = makeWorld({ policy, files, git });
  for (const [name, text] of Object.entries(untracked)) world.write(name, text);
  const temp = join(world.root, "temp");
  mkdirSync(temp);
  const actor = actorIn(world, setup, { TMPDIR: temp, ...(state && { AMBIT_HOME: state }) });
  const started = [];
  const start = (words) => {
    started.push(actor.start(words));
    return started.at(-1);
  };
  const words = (text, options) =>
    setup.isControl
      ? ["bash", "--norc", "-c", text]
      : [...actor.command, "run", "--policy", world.policy, ...options, "--shell", text];
  const ambit = (name, ...args) => actor.ambit([name, "--policy", world.policy, ...args]);
  const ready = async (running) => {
    const hasEnded = () => running.child.exitCode !== null;
    await eventually(() => running.output.includes("ready\n") || hasEnded()).toBe(true);
    if (!running.output.includes("ready\n")) expect.fail(`It never got ready: ${JSON.stringify(await running.ended)}`);
    return running;
  };
  return {
    world,
    actor,
    temp,
    ambit,
    start,
    ready,
    /** A file's text, or `undefined` if it is gone. */
    read: (name) => (world.exists(name) ? world.read(name) : undefined),
    run: (text, ...options) => start(words(text, options)).finish(),
    /** Starts a command of the agent's, and waits until it prints "ready". */
    begin: (text, ...options) => ready(start(words(text, options))),
    undo: (...args) => ambit("undo", "--yes", ...args),
    async person(text) {
      const result = await actor.unconfined(`set -e; ${text}`);
      expect(result.status, `${text}: ${result.stderr}`).toBe(0);
      return result.stdout;
    },
    /** Runs the body of a module that has `guard`, as an application would. */
    library(body, ...nodeOptions) {
      const module = `import { createGuard } from "${actor.install}/dist/index.js";
        const guard = await createGuard({ policy: "${world.policy}" });
        try { ${body} } finally { await guard.close(); }`;
      return actor.exec([actor.node, ...nodeOptions, "--input-type=module", "--eval", module]);
    },
    async remove() {
      for (const { child } of started) {
        child.stdin.end();
        child.kill();
      }
      if (!setup.sharesResident) await actor.leave();
      if (!IS_ROOT) await actor.exec(["chmod", "-R", "u+rwX", world.root]);
      await world.remove();
    },
  };
}

/** A scene that is removed when the running test ends. */
export function testScene(setup, options = {}) {
  const scene = makeScene(setup, options);
  onTestFinished(scene.remove);
  return scene;
}

/** A resident keeps each scene's session, with its processes, so it is ended after this many tests. */
const TESTS_OF_A_RESIDENT = 12;

/** A setup whose scenes are projects of one state folder, for the suite being declared. Starting a resident is slow. */
export function sharingResident(setup) {
  const shared = { ...setup, sharesResident: true };
  let tests = 0;
  beforeAll(() => {
    const around = makeWorld();
    if (setup.uid) execFileSync("chown", [`${setup.uid}:${setup.uid}`, around.root]);
    shared.state = around.state;
    return around.remove;
  });
  afterEach(() => ++tests % TESTS_OF_A_RESIDENT === 0 && stopBackground(shared.state));
  return shared;
}

/** A scene whose state folder lies on a disk of its own: a tmpfs that only the scene's programs see. */
export async function sceneWithSmallDisk(setup, megabytes, options = {}) {
  const around = makeWorld();
  onTestFinished(around.remove);
  const mount = `mount -t tmpfs -o size=${megabytes}m,mode=777 disk "$0" && echo ready && read -r _`;
  const holder = spawn("unshare", [IS_ROOT ? "-m" : "-Urm", "sh", "-c", mount, around.root]);
  onTestFinished(() => void holder.kill());
  const [said] = await Promise.race([once(holder.stdout, "data"), once(holder.stderr, "data")]);
  expect(String(said)).toBe("ready\n");
  const enter = ["nsenter", `--target=${holder.pid}`, "--mount", ...(IS_ROOT ? [] : ["-U", "--preserve-credentials"])];
  const usedShare = () => {
    const { blocks, bfree } = statfsSync(`/proc/${holder.pid}/root${around.root}`);
    return 1 - bfree / blocks;
  };
  return { ...testScene({ ...setup, enter, state: around.state }, options), disk: around.root, usedShare };
}

export function residentOf({ world }) {
  return Number(readFileSync(join(world.state, "run/resident.pid"), "utf8"));
}
