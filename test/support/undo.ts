import { execFileSync } from "node:child_process";
import { rmSync } from "node:fs";
import { onTestFinished, vi } from "vitest";
import { openPipeline } from "../../src/core/gate/pipeline.ts";
import { Undoing } from "../../src/ui/review/undoing.ts";
import { treeOf } from "./supervised.ts";
import { testWorld } from "./world.ts";

export const FILES = { "src/a": "alpha", "src/deep/b": "b".repeat(40_000), notes: "mine" };

/** A project in which all may be written and deleted, with the means to act through a pipeline and to undo. */
export async function undoWorld({ undo = {}, files = FILES, git = false, preset = undefined } = {}) {
  const policy = { version: 1, extends: preset, allow: { write: ["."], delete: ["."] }, undo };
  const world = testWorld({ policy, files, git });
  const pipeline = await openPipeline({ policy: world.policy, cwd: world.project, env: world.env });
  onTestFinished(() => pipeline.close());
  const undoing = new Undoing(world.env);
  const admit = (op, name, more = {}) =>
    pipeline.admit({ op, target: name, effects: [{ op, target: world.path(name), reach: "tree", ...more }] });
  const act = async (op, name, work) => {
    const permit = await admit(op, name);
    work();
    permit.done();
    return permit.id;
  };
  return {
    ...world,
    pipeline,
    undoing,
    admit,
    act,
    tree: () => treeOf(world.project),
    overwrite: (name, text) => act("write", name, () => world.write(name, text)),
    delete: (name) => act("delete", name, () => rmSync(world.path(name), { recursive: true })),
    force: async (target) => undoing.undo(target, { newer: "overwrite", shown: (await undoing.preview(target)).shown }),
    undoLatest: async (options) => undoing.undo(await undoing.latest(world.project), options),
    storedBytes: () =>
      Number.parseInt(execFileSync("du", ["-sk", `${world.state}/undo`], { encoding: "utf8" }), 10) * 1024,
  };
}

/** Moves the machine's uptime, and not its date. */
export function letTimePass(milliseconds) {
  const [uptime, elapsed] = [process.hrtime.bigint, performance.now.bind(performance)];
  const spies = [
    vi.spyOn(process.hrtime, "bigint").mockImplementation(() => uptime() + BigInt(milliseconds) * 1_000_000n),
    vi.spyOn(performance, "now").mockImplementation(() => elapsed() + milliseconds),
  ];
  onTestFinished(() => spies.map((spy) => spy.mockRestore()));
}
