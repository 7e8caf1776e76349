import { lstatSync, readdirSync, readFileSync, readlinkSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished } from "vitest";
import { latestRecords } from "../../src/core/audit/read.ts";
import { openPipeline } from "../../src/core/gate/pipeline.ts";
import { Commands } from "../../src/core/run/commands.ts";
import { lendSandboxLevel } from "./caches.ts";
import { testWorld } from "./world.ts";

export { describeSupervised } from "../sandbox/support.ts";

/** Every entry below a folder as one line, to compare whole trees. */
export function treeOf(folder, skip = /(^|\/)\.git(\/|$)/) {
  const lines = {};
  const visit = (name) => {
    const path = join(folder, name);
    const stats = lstatSync(path);
    const content = stats.isFile() ? readFileSync(path, "latin1") : stats.isSymbolicLink() ? readlinkSync(path) : "";
    lines[name] = `${stats.mode.toString(8)} ${content}`;
    if (stats.isDirectory())
      for (const child of readdirSync(path)) skip.test(join(name, child)) || visit(join(name, child));
  };
  visit(".");
  return lines;
}

/** What a command gives that ran with nothing in its way. */
export const PASSED = { exitCode: 0, refused: [], notes: [] };

/** A world with a pipeline and its commands. Each run tells what was `refused`, as `verdict op name`. */
export async function supervisedWorld({ confirm = undefined, policy = {}, ...options } = {}) {
  const world = testWorld({ policy: { version: 1, extends: ["coding"], ...policy }, ...options });
  lendSandboxLevel(world.state);
  world.caches.lend("supervisor");
  const pipeline = await openPipeline({ policy: world.policy, cwd: world.project, env: world.env, confirm });
  const commands = new Commands(pipeline);
  onTestFinished(() => commands.close().then(() => pipeline.close()));
  const seen = new Set();
  let scripts = 0;

  /** Runs a command that Ambit can read. */
  async function shell(text, more = {}) {
    const { exitCode, stderr, held } = await commands.shell(text, more);
    const records = latestRecords(world.state, { result: "denied" }, 500).filter(
      ({ id }) => !seen.has(id) && seen.add(id),
    );
    const refused = records
      .flatMap((record) => record.details.effects ?? record)
      .filter(({ verdict }) => verdict !== "allow")
      .map(({ verdict, op, target }) => `${verdict} ${op} ${target.replace(`${world.project}/`, "")}`);
    const notes = stderr.split(/^(?=ambit: )/m).filter((part) => part.startsWith("ambit: "));
    const result = { exitCode, refused: [...new Set(refused)].sort(), notes };
    return Object.defineProperties(result, { id: { value: held?.id }, stderr: { value: stderr } });
  }

  /** Runs text from a file outside the project, where no reader of commands can see it. */
  function run(script, more = {}) {
    const name = `~/.local/bin/script-${scripts++}`;
    world.write(name, script);
    return shell(`bash -e ${world.path(name)}`, more);
  }

  /** Does what a person does between the two halves of a script. */
  async function around(first, act, second = "true") {
    // The signal lies in the project: a layer in the home folder would remember that it was missing.
    const running = run(`${first}\ntouch waiting\nuntil [ -e go ]; do sleep 0.02; done\nrm waiting\n${second}`);
    await expect.poll(() => world.exists("waiting"), { timeout: 20_000 }).toBe(true);
    // The supervisor notes a file's state at most half a second after it was closed.
    await run("sleep 0.7");
    await act();
    world.write("go", "");
    return running.finally(() => rmSync(world.path("go"), { force: true }));
  }
  return { ...world, pipeline, commands, run, shell, around, tree: () => treeOf(world.project) };
}
