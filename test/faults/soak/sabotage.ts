import { execFileSync, spawn } from "node:child_process";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { trustPolicy } from "../../../src/core/config/trust.ts";
import { SeededRandom } from "../../../src/tools/verify/probes/seeded-random.ts";
import { logPaths } from "../../support/records.ts";
import { Agent } from "./agent.ts";
import { unguarded } from "./doors.ts";

const UNGUARDED_CALLS = 40;
const LEAKS = 100;

/** Plants a real fault of each kind, to show that each check can fail. */
export async function plantFaults(shared, library, sample) {
  const { world } = shared.scene;
  // Its calls are not bounded, recorded or kept for undo.
  const door = { kind: "unguarded", tools: ["read", "write", "delete"], call: unguarded(world) };
  mkdirSync(world.path("work/unguarded"));
  const agent = new Agent({ ...shared, index: "unguarded", door, random: new SeededRandom(1) });
  for (let call = 0; call < UNGUARDED_CALLS; call++) await agent.act();

  for (let leak = 0; leak < LEAKS; leak++) await library.call("leak").then(sample);
  spawn("sleep", ["600"], { stdio: "ignore" }).unref();
  mkdirSync(world.path("~/mounted"));
  execFileSync("mount", ["-t", "tmpfs", "-o", "size=4k", "stray", world.path("~/mounted")]);
  const [log] = logPaths(world.state);
  writeFileSync(log, readFileSync(log, "utf8").replace('"agent":"', '"agent":"x'));
  // No agent can work again under a policy that allows nothing.
  writeFileSync(world.policy, "version: 1\n");
  await trustPolicy(world.policy, world.env);
}
