import { execFileSync } from "node:child_process";
import { mkdtempSync, readdirSync, rmSync } from "node:fs";
import { expect, onTestFinished, test } from "vitest";
import { Review } from "../src/guard/review.ts";
import { Undoing } from "../src/guard/undoing.ts";
import { describeSupervised, stagedWorld, treeOf } from "./support/staged.ts";

/** Sends the process SIGKILL just before its n-th step that changes a file. */
const KILLER = `
const fs = require("node:fs");
let left = Number(process.env.KILL_AT);
const arm = (owner, name) => {
  const step = owner[name];
  owner[name] = (...args) => (--left === 0 ? process.kill(process.pid, "SIGKILL") : step(...args));
};
for (const name of ["rename", "link", "unlink", "rm", "chmod", "lutimes", "cp"]) arm(fs, name + "Sync");
const dlopen = process.dlopen;
process.dlopen = (addon, ...rest) => {
  dlopen(addon, ...rest);
  addon.exports = Object.fromEntries(Object.getOwnPropertyNames(addon.exports).map((key) => [key, addon.exports[key]]));
  if (addon.exports.swapSync) arm(addon.exports, "swapSync");
};`;

const FILES = ["changed", "touched", "gone", "tree/a", "becomes-file/a", "closed/a"];
const SCRIPT = `echo new > changed; echo new > created; mkdir -p fresh/deep; echo new > fresh/deep/f; ln -s changed link
  rm -r gone tree becomes-file; echo new > becomes-file; chmod 700 closed; touch -d 2001-01-01 touched`;

describeSupervised("kill -9 while a stage is applied", () => {
  test.each([
    ["on the state folder's file system", undefined],
    ["on another file system", "/dev/shm"],
  ])("leaves the old tree or the new one after recovery, %s", { timeout: 180_000 }, async (_name, elsewhere) => {
    const outside = elsewhere && mkdtempSync(`${elsewhere}/ambit-test-`);
    if (outside) onTestFinished(() => rmSync(outside, { recursive: true }));
    const world = await stagedWorld({
      files: { "~/killer.cjs": KILLER },
      policy: outside ? { allow: { read: [outside], write: [outside] } } : {},
    });
    const fill = (name) => {
      const root = `${outside ?? world.project}/${name}`;
      for (const file of FILES) world.write(`${root}/${file}`, `old ${file}`);
      return root;
    };
    const control = fill("control");
    const before = treeOf(control);
    execFileSync("bash", ["-ec", SCRIPT], { cwd: control });
    const after = treeOf(control);
    const review = new Review(world.env);
    const seen = { old: 0, new: 0, halfway: 0 };

    for (let step = 1, status = null; status === null; step++) {
      const root = fill(`run-${step}`);
      const { permit, settle } = await world.stageRun(SCRIPT, { roots: [root], cwd: root });
      const { id } = await settle();
      const env = { NODE_OPTIONS: `--require ${world.path("~/killer.cjs")}`, KILL_AT: String(step) };
      ({ status } = await world.ambit(["approve", id], { env }));
      const killed = JSON.stringify(treeOf(root));
      if (killed !== JSON.stringify(before) && killed !== JSON.stringify(after)) seen.halfway++;

      const isStillHeld = (await review.waiting()).length > 0;
      expect([step, treeOf(root)]).toEqual([step, isStillHeld ? before : after]);
      seen[isStillHeld ? "old" : "new"]++;
      if (isStillHeld) await review.reject(id);
      else await new Undoing(world.env).undo(permit.id);
      expect([step, treeOf(root)]).toEqual([step, before]);
      expect(status ?? 0).toBe(0);
    }
    expect(Math.min(seen.old, seen.new, seen.halfway)).toBeGreaterThan(0);
    expect(readdirSync(`${world.state}/stages/runs`)).toEqual([]);
  });
});
