import { execFileSync } from "node:child_process";
import { expect, test } from "vitest";
import { Review } from "../src/ui/review/review.ts";
import { Undoing } from "../src/ui/review/undoing.ts";
import { RUNS_ALL } from "./support/breadth.ts";
import { describeSupervised, supervisedWorld, treeOf } from "./support/supervised.ts";

/** Sends the process SIGKILL just before its n-th step that changes a file. */
const KILLER = `
const fs = require("node:fs");
let left = Number(process.env.KILL_AT);
const arm = (owner, name) => {
  const step = owner[name];
  owner[name] = (...args) => (--left === 0 ? process.kill(process.pid, "SIGKILL") : step(...args));
};
for (const name of ["rename", "link", "unlink", "rm", "chmod", "lutimes", "cp"]) arm(fs, name + "Sync");
`;

const FILES = ["changed", "gone", "tree/a", "becomes-file/a", "closed/a"];
const SCRIPT = `echo new > changed; echo new > created; mkdir -p fresh/deep; echo new > fresh/deep/f; ln -s changed link
  rm -r gone tree becomes-file; echo new > becomes-file; chmod 700 closed`;

describeSupervised("kill -9 while held changes are applied", () => {
  test("loses no old version at any step, and approving again does the rest", { timeout: 180_000 }, async () => {
    const world = await supervisedWorld({ files: { "~/killer.cjs": KILLER } });
    const fill = (name) => {
      for (const file of FILES) world.write(`${name}/${file}`, `old ${file}`);
      return world.path(name);
    };
    const control = fill("control");
    const before = treeOf(control);
    execFileSync("bash", ["-ec", SCRIPT], { cwd: control });
    const after = treeOf(control);
    const [review, undoing] = [new Review(world.env), new Undoing(world.env)];
    let halfway = 0;

    for (let step = 1, status = null; status === null; step += RUNS_ALL ? 1 : 3) {
      const cwd = fill(`run-${step}`);
      const { id } = await world.run(SCRIPT, { cwd });
      const env = { NODE_OPTIONS: `--require ${world.path("~/killer.cjs")}`, KILL_AT: String(step) };
      ({ status } = await world.ambit(["approve", id], { env }));
      if (![before, after].map((tree) => JSON.stringify(tree)).includes(JSON.stringify(treeOf(cwd)))) halfway++;

      if ((await review.waiting()).length > 0) await review.approve(id);
      expect([step, treeOf(cwd)]).toEqual([step, after]);
      const redone = undoing.list({ count: 2 }).filter(({ undoes }) => !undoes);
      for (const { id } of redone)
        await undoing.undo(id, { newer: "overwrite", shown: (await undoing.preview(id)).shown });
      expect([step, treeOf(cwd)]).toMatchObject([step, before]);
      expect(status ?? 0).toBe(0);
    }
    expect(halfway).toBeGreaterThan(0);
  });
});
