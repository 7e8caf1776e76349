import { symlinkSync } from "node:fs";
import { afterAll, expect, it } from "vitest";
import { exampleWorld, summaryIn } from "../../../../test/support/effects.ts";

const world = exampleWorld();
afterAll(world.remove);
world.write("~/notes/private", "x\n");
symlinkSync(world.path("~/notes"), world.path("out"));

it.each(
  Object.entries({
    "wc -l *": "read .; read a; read b; read dir; name out",
    "grep x out": "name out",
    "ls -d */": "read .; read dir; name out",
    "echo .env dir out | xargs ls -ld": "name .env; read dir; name out",
    "ls out/": "read out",
    "grep -r x out": "read-tree out",
    "ln -s ~/notes dir/new; rg -L x dir": "symlink ~/notes dir/new; read-tree dir; read-tree ~/notes",
    "cat out/private": "read out/private",
    "rm out; cat out": "delete out; read out",
  }),
)("beside a link to a folder: %s", (command, effects) => expect(summaryIn(world, command)).toBe(effects));

it("reads through a link that an earlier part may have turned to a file", () => {
  expect(summaryIn(world, "ln -sfn .env out; cat out")).toMatch(/; read out$/);
});
