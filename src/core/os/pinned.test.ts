import { readdirSync, readlinkSync, renameSync, symlinkSync, unlinkSync } from "node:fs";
import { expect, test } from "vitest";
import { describeWith } from "../../../test/support/needs.ts";
import { testWorld } from "../../../test/support/world.ts";
import { PathChanged, withPinnedUnchecked } from "./pinned.ts";

function swappable() {
  const world = testWorld({ files: { "a/b/file": "inside", "~/outside/b/file": "outside" } });
  const swap = () => {
    renameSync(world.path("a"), world.path("moved"));
    symlinkSync(world.path("~/outside"), world.path("a"));
  };
  return { world, swap, file: world.path("a/b/file") };
}

test("a path with a symlink among its folders is not pinned", () => {
  const { world, swap, file } = swappable();
  swap();
  expect(() => withPinnedUnchecked(file, unlinkSync)).toThrow(PathChanged);
  expect(() => withPinnedUnchecked(world.path("a/new/file"), () => {}, { create: true })).toThrow(PathChanged);
  expect(readdirSync(world.path("~/outside"), { recursive: true })).toEqual(["b", "b/file"]);
});

test("missing folders are made only on request", () => {
  const world = testWorld();
  expect(() => withPinnedUnchecked(world.path("x/y/file"), () => {})).toThrow(/ENOENT/);
  withPinnedUnchecked(world.path("x/y/file"), () => {}, { create: true });
  expect(world.exists("x/y")).toBe(true);
});

describeWith("Linux", process.platform === "linux", "a pinned folder", () => {
  test("keeps a step in place when a folder above is swapped, where the plain step escapes", () => {
    const { world, swap, file } = swappable();
    withPinnedUnchecked(file, (entry) => {
      swap();
      unlinkSync(entry);
    });
    expect([world.exists("moved/b/file"), world.exists("~/outside/b/file")]).toEqual([false, true]);
    unlinkSync(file);
    expect(world.exists("~/outside/b/file")).toBe(false);
  });

  test("is held until asynchronous work ends, and is let go when work fails", async () => {
    const { world, file } = swappable();
    const held = () =>
      readdirSync("/proc/self/fd").filter((descriptor) => {
        try {
          return readlinkSync(`/proc/self/fd/${descriptor}`).startsWith(world.root);
        } catch {
          return false;
        }
      }).length;
    const work = withPinnedUnchecked(file, () => Promise.reject(new Error("late")));
    expect(held()).toBe(1);
    await expect(work).rejects.toThrow("late");
    expect(() => withPinnedUnchecked(file, () => JSON.parse("{"))).toThrow(SyntaxError);
    expect(held()).toBe(0);
  });
});
