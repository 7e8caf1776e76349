import { mkdirSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { expect, it } from "vitest";
import { testWorld } from "../../../test/support/world.ts";
import { isLeased, sweepLeases, takeLease } from "./lease.ts";

it.each([
  ["a.json", "a.json.lock"],
  ["a.pid", "a.lock"],
])("gives %s one owner at a time, by %s, and leaves nothing", (name, lock) => {
  const { state } = testWorld();
  const lease = takeLease(`${state}/${name}`);
  writeFileSync(lease.path, "");
  expect(readdirSync(state).sort()).toEqual([name, lock].sort());
  expect([takeLease(lease.path), isLeased(lease.path)]).toEqual([undefined, true]);
  lease.end();
  lease.end();
  expect([isLeased(lease.path), readdirSync(state)]).toEqual([false, []]);
});

it("sweeps the folder whose lock is free, as a killed owner leaves it, and no other", () => {
  const { state } = testWorld();
  const live = takeLease(`${state}/live`);
  for (const name of ["live", "dead"]) mkdirSync(`${state}/${name}/inner`, { recursive: true });
  writeFileSync(`${state}/dead.lock`, "");
  expect([sweepLeases(state), readdirSync(state).sort()]).toEqual([[live.path], ["live", "live.lock"]]);
  live.end();
});

it("leaves a successor's file alone after the folder was removed and made again", () => {
  const { state } = testWorld();
  const first = takeLease(`${state}/a.pid`);
  rmSync(state, { recursive: true });
  const second = takeLease(first.path);
  writeFileSync(second.path, "");
  first.end();
  expect(isLeased(second.path)).toBe(true);
  second.end();
});
