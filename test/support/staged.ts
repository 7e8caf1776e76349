import { execFile } from "node:child_process";
import { lstatSync, readdirSync, readFileSync, readlinkSync } from "node:fs";
import { join } from "node:path";
import { onTestFinished } from "vitest";
import { openPipeline } from "../../src/guard/pipeline.ts";
import { sandboxLevel } from "../../src/sandbox/level.ts";
import { settleStage } from "../../src/stage/settle.ts";
import { openStage } from "../../src/stage/stage.ts";
import { describeWith } from "./needs.ts";
import { testWorld } from "./world.ts";

export const describeSupervised = (title, suite) =>
  describeWith("bubblewrap with overlays", sandboxLevel(process.env) === "supervised", title, suite);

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

/** A world with a pipeline, whose `run` puts a command on bare overlays and settles what it changed. */
export async function stagedWorld({ confirm = undefined, policy = {}, ...options } = {}) {
  const world = testWorld({ policy: { version: 1, extends: ["coding"], ...policy }, ...options });
  const pipeline = await openPipeline({ policy: world.policy, cwd: world.project, env: world.env, confirm });
  onTestFinished(() => pipeline.close());

  /** Gives the stage, not yet settled. `shown` is the text that Ambit gets to read: by default an opaque script. */
  const stageRun = async (script, { shown = "./script", roots = [world.project], cwd = world.project } = {}) => {
    const permit = await pipeline.admit({ op: "shell", target: shown, cwd }, { sandbox: true });
    const stage = await openStage(world.state, { project: world.project, roots, decision: permit.decision });
    const overlays = stage.layers.flatMap(({ root, upper, work }) => [
      "--overlay-src",
      root,
      "--overlay",
      upper,
      work,
      root,
    ]);
    const args = ["--unshare-all", "--ro-bind", "/", "/", "--dev", "/dev", ...overlays, "--chdir", cwd];
    await new Promise((done, fail) =>
      execFile("bwrap", [...args, "bash", "-ec", script], { env: world.env }, (error) =>
        error ? fail(error) : done(),
      ),
    );
    const settle = (more = {}) => settleStage(stage, { pipeline, permit, summary: shown, canAsk: !!confirm, ...more });
    return { stage, permit, settle };
  };
  const run = async (script, options = {}) => (await stageRun(script, options)).settle();
  /** Runs a command that Ambit can read. */
  const shell = (text, options = {}) => run(text, { shown: text, ...options });
  return { ...world, pipeline, stageRun, run, shell, tree: () => treeOf(world.project) };
}

/** What a stage was held for, as `verdict op name`. */
export function heldFor(world, settlement) {
  return (settlement.decision?.effects ?? [])
    .filter(({ verdict }) => verdict !== "allow")
    .map(({ verdict, op, target }) => `${verdict} ${op} ${target.replace(`${world.project}/`, "")}`);
}
