import { chmodSync, mkdirSync, rmSync, symlinkSync } from "node:fs";
import { expect, test } from "vitest";
import { testWorld } from "../../../test/support/world.ts";
import { DiskMemo } from "./disk-memo.ts";
import { HOST_DISK } from "./host-disk.ts";

test("work is done again once the key or any answer differs, and only then", () => {
  const world = testWorld({ files: { "a/file": "", "b/file": "" } });
  const [memo, path] = [new DiskMemo(), world.path("x")];
  let runs = 0;
  const look = (key = "") =>
    memo.get(key, HOST_DISK, (disk) => [++runs, disk.exists(path) && disk.realPath(path), disk.kindOf(path)]);
  const after = (change) => {
    rmSync(path, { recursive: true, force: true });
    change();
    return look();
  };

  expect([look(), look(), look("other")].map(([run]) => run)).toEqual([1, 1, 2]);
  expect(after(() => mkdirSync(path))).toEqual([3, path, "folder"]);
  chmodSync(path, 0o700);
  expect(look()).toEqual([3, path, "folder"]);
  expect(after(() => world.write("x", ""))).toEqual([4, path, "file"]);
  expect(after(() => symlinkSync("a", path))).toEqual([5, world.path("a"), undefined]);
  expect(after(() => symlinkSync("b", path))).toEqual([6, world.path("b"), undefined]);
});
