import { rmSync } from "node:fs";
import { setTimeout } from "node:timers/promises";
import { expect, it, vi } from "vitest";
import { testWorld } from "../../../test/support/world.ts";
import { SANDBOX_LEVEL } from "../state/layout.ts";
import { sandboxLevel } from "./level.ts";
import { trySandbox } from "./trial.ts";

// Nothing is stored, so each answer that is not kept comes from the trial.
vi.mock("../state/json-file.ts");
vi.mock("./trial.ts");

it.each([
  ["bubblewrap is replaced", (world) => world.write("~/second/bwrap", "new")],
  ["bubblewrap is removed", (world) => rmSync(world.path("~/second/bwrap"))],
  ["another comes before it", (world) => world.write("~/first/bwrap", "")],
  ["a new trial is stored", (world) => world.write(`${world.state}/${SANDBOX_LEVEL.path}`, "{}")],
])("keeps its answer until %s", async (_what, change) => {
  const world = testWorld({ files: { "~/second/bwrap": "" } });
  const ask = () => sandboxLevel({ ...world.env, PATH: `${world.home}/first:${world.home}/second` }) !== "none";
  // A file that is newer than this may change again unseen.
  await setTimeout(30);
  trySandbox.mockReturnValue({ level: "supervised" });
  expect(ask()).toBe(true);
  trySandbox.mockReturnValue({ level: "none" });
  expect(ask()).toBe(true);
  change(world);
  await setTimeout(30);
  expect(ask()).toBe(false);
  trySandbox.mockReturnValue({ level: "supervised" });
  expect(ask()).toBe(true);
});
