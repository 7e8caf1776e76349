import { execFile, spawnSync } from "node:child_process";
import { join } from "node:path";
import { expect, test } from "vitest";
import { describeWith, hasProgram } from "../support/needs.ts";
import { Gauge } from "./soak/gauge.ts";

const canEnclose =
  spawnSync("unshare", ["-Urmpf", "--mount-proc", "bwrap", "--dev-bind", "/", "/", "true"]).status === 0;
const CHECKS = ["processes", "mounts", "descriptors", "memory", "recovery", "bounds", "records", "chain", "files"];

function soak(script, ...args) {
  return new Promise((done) => {
    const words = ["--import", "tsx", join(import.meta.dirname, script), ...args];
    const child = execFile(process.execPath, words, (_error, stdout, stderr) => {
      const checks = (mark) => [...stdout.matchAll(new RegExp(`^${mark} +(\\w+)`, "gm"))].map(([, name]) => name);
      done({ status: child.exitCode, output: stdout + stderr, passed: checks("ok"), failed: checks("FAIL") });
    });
  });
}

describeWith("user namespaces, bubblewrap and curl", canEnclose && hasProgram("curl"), "a short soak", () => {
  const SHORT = ["--agents", "4", "--minutes", "0.1", "--seed", "1"];

  test("finds nothing", { timeout: 300_000 }, async () => {
    const { passed, output } = await soak("soak.ts", ...SHORT);
    expect(passed, output).toEqual(CHECKS);
  });

  test("fails every check when each fault is planted", { timeout: 300_000 }, async () => {
    const { status, failed, output } = await soak("soak.ts", ...SHORT, "--sabotage");
    expect([status, failed], output).toEqual([1, CHECKS]);
  });
});

test("the soak kills and fills nothing outside its enclosure", async () => {
  const { output } = await soak("soak/run.ts", JSON.stringify({ agents: 0, minutes: 0, disk: process.env.HOME }));
  expect(output).toContain("Start it with `npm run soak`");
});

test.each([
  [[10, 50, 80, 99, 81, 95], 0],
  [[10, 20, 30, 40, 50, 60], 1],
])("a gauge tells a warm-up and garbage from growth: %j", (samples, problems) => {
  const gauge = new Gauge("memory", " MB", 16);
  for (const sample of samples) gauge.note(sample);
  expect(gauge.check().problems).toHaveLength(problems);
});
