import { chmodSync } from "node:fs";
import { expect, test } from "vitest";
import { testWorld } from "../../../test/support/world.ts";
import { APPARMOR_REMEDY } from "../../core/sandbox/trial.ts";
import { appArmorScript, runAsRoot } from "./apparmor.ts";

const RESTRICTED = { level: "none", remedy: APPARMOR_REMEDY };
/** Any program that only root can change. */
const SYSTEM_PROGRAM = "/usr/bin/env";

test("the script writes a profile and loads it, and is offered only where it is safe and would help", () => {
  const world = testWorld();
  const programs = { sudo: `PATH=${world.project} exec "$@"`, apparmor_parser: `echo "$@" > ${world.path("loaded")}` };
  for (const [name, text] of Object.entries(programs)) {
    world.write(name, `#!/bin/sh\n${text}\n`);
    chmodSync(world.path(name), 0o755);
  }
  const profile = world.path("profile");
  expect(appArmorScript({ level: "none", remedy: "Install it." }, SYSTEM_PROGRAM, profile)).toBeUndefined();
  expect(appArmorScript(RESTRICTED, world.path("sudo"), profile)).toBeUndefined();

  expect(runAsRoot(appArmorScript(RESTRICTED, SYSTEM_PROGRAM, profile), world.path("sudo"))).toBe(true);
  expect(world.read("profile")).toMatch(
    /^abi <abi\/4.0>,\nprofile bwrap \/\S+ flags=\(unconfined\) {\n {2}userns,\n}\n$/,
  );
  expect(world.read("loaded")).toBe(`--replace ${profile}\n`);
  expect(appArmorScript(RESTRICTED, SYSTEM_PROGRAM, profile)).toBeUndefined();
});
