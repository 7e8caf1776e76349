import { spawnSync } from "node:child_process";
import { describe } from "vitest";

export const hasProgram = (name) => spawnSync("sh", ["-c", 'command -v "$0"', name]).status === 0;

/** A suite that needs something of the machine. Without it the suite is skipped and says why, except in CI on Linux. */
export function describeWith(what, isPresent, title, suite) {
  if (isPresent || (process.env.CI && process.platform === "linux")) describe(title, suite);
  else describe.skip(`${title} (skipped: needs ${what})`, suite);
}
