import { rmSync } from "node:fs";
import { setTimeout } from "node:timers/promises";
import { expect, it, vi } from "vitest";
import { testWorld } from "../../../test/support/world.ts";
import { sandboxLevel } from "../sandbox/level.ts";
import { SANDBOX_LEVEL } from "../state/layout.ts";
import { hasSandbox } from "./has-sandbox.ts";

vi.mock("../sandbox/level.ts");

it.each([
  ["bubblewrap is replaced", (world) => world.write("~/second/bwrap", "new")],
  ["bubblewrap is removed", (world) => rmSync(world.path("~/second/bwrap"))],
  ["another comes before it", (world) => world.write("~/first/bwrap", "")],
  ["a new trial is stored", (world) => world.write(`${world.state}/${SANDBOX_LEVEL.path}`, "{}")],
])("keeps its answer until %s", async (_what, change) => {
  const world = testWorld({ files: { "~/second/bwrap": "" } });
  const ask = () => hasSandbox({ ...world.env, PATH: `${world.home}/first:${world.home}/second` }, world.state);
  // A file that is newer than this may change again unseen.
  await setTimeout(30);
  sandboxLevel.mockReturnValue("supervised");
  expect(ask()).toBe(true);
  sandboxLevel.mockReturnValue("none");
  expect(ask()).toBe(true);
  change(world);
  await setTimeout(30);
  expect(ask()).toBe(false);
  sandboxLevel.mockReturnValue("supervised");
  expect(ask()).toBe(true);
});
