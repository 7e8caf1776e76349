import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { expect, it, onTestFinished } from "vitest";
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

it("sweeps a killed owner's folder, and not before", async () => {
  const { state } = testWorld();
  const script = `import { takeLease } from "${import.meta.dirname}/lease.ts";
    takeLease("${state}/folder"); console.log("taken"); process.stdin.resume();`;
  const owner = spawn(process.execPath, ["--experimental-strip-types", "--input-type=module", "-e", script]);
  onTestFinished(() => void owner.kill("SIGKILL"));
  await once(owner.stdout, "data");
  mkdirSync(`${state}/folder/inner`, { recursive: true });
  expect(sweepLeases(state)).toEqual([`${state}/folder`]);
  owner.kill("SIGKILL");
  await once(owner, "exit");
  expect([sweepLeases(state), readdirSync(state)]).toEqual([[], []]);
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
