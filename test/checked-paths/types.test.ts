import { spawnSync } from "node:child_process";
import { join } from "node:path";
import { expect, test } from "vitest";
import { REPOSITORY } from "../support/world.ts";

test("a file operation on a path that no permit gave does not compile", () => {
  const tsc = join(REPOSITORY, "node_modules/.bin/tsc");
  const { stdout, status } = spawnSync(tsc, ["-p", import.meta.dirname], { encoding: "utf8" });
  expect({ stdout, status }).toEqual({ stdout: "", status: 0 });
});
