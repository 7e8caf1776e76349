import { spawnSync } from "node:child_process";
import { describe, TestRunner } from "vitest";

const MUST_RUN = Boolean(process.env.CI) && process.platform === "linux";

export const hasProgram = (name) => spawnSync("sh", ["-c", 'command -v "$0"', name]).status === 0;

/** It may be installed and still be refused its namespaces, as in a container or under AppArmor. */
export const hasBubblewrap = () =>
  spawnSync("bwrap", "--unshare-user --unshare-net --unshare-pid --dev-bind / / --proc /proc true".split(" "))
    .status === 0;

/** A suite that needs something of the machine. Without it the suite is skipped and says why, except in CI on Linux. */
export function describeWith(what, isPresent, title, suite) {
  if (isPresent || MUST_RUN) describe(title, suite);
  else describe.skip(`${title} (skipped: needs ${what})`, suite);
}

/** The same for the running test. */
export function need(what, isPresent) {
  if (!isPresent && !MUST_RUN) TestRunner.getCurrentTest().context.skip(`needs ${what}`);
}

export function needPrograms(...names) {
  for (const name of names) need(name, hasProgram(name));
}
