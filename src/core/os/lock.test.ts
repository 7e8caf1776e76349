import { spawn } from "node:child_process";
import { join } from "node:path";
import { expect, it, onTestFinished } from "vitest";
import { testWorld } from "../../../test/support/world.ts";
import { acquireLock, FileLock, tryLock, withLock } from "./lock.ts";

const lockPath = () => join(testWorld().state, "some/lock");

it("admits one holder at a time", () => {
  const path = lockPath();
  expect(withLock(path, () => [tryLock(path)])).toEqual([undefined]);
  expect(tryLock(path)).toBeTypeOf("function");
});

it("is released when the work throws", () => {
  const path = lockPath();
  expect(() => withLock(path, () => JSON.parse("{"))).toThrow(SyntaxError);
  expect(withLock(path, () => "again")).toBe("again");
});

it("is released although a child still has its descriptor", () => {
  const path = lockPath();
  const lock = new FileLock(path);
  lock.take();
  const child = spawn("sleep", ["60"], { stdio: ["ignore", "ignore", "ignore", lock.descriptor] });
  onTestFinished(() => void child.kill());
  lock.close();
  expect(tryLock(path)).toBeTypeOf("function");
});

it("lets a waiter in after the release, which can be repeated harmlessly", async () => {
  const path = lockPath();
  const first = await acquireLock(path);
  const second = acquireLock(path);
  first();
  await second;
  first();
  expect(tryLock(path)).toBeUndefined();
});

it("stops waiting when aborted", async () => {
  const path = lockPath();
  await acquireLock(path);
  await expect(acquireLock(path, { signal: AbortSignal.timeout(20) })).rejects.toMatchObject({ name: "TimeoutError" });
});
