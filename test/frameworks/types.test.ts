import { spawnSync } from "node:child_process";
import { join } from "node:path";
import { expect, test } from "vitest";
import { REPOSITORY } from "../support/world.ts";

test("guarded tools keep their types", () => {
  const project = join(import.meta.dirname, "types");
  const { stdout, status } = spawnSync(join(REPOSITORY, "node_modules/.bin/tsc"), ["-p", project], {
    encoding: "utf8",
  });
  expect({ stdout, status }).toEqual({ stdout: "", status: 0 });
});
