import { spawnSync } from "node:child_process";
import { describe } from "vitest";

export const hasProgram = (name) => spawnSync("sh", ["-c", 'command -v "$0"', name]).status === 0;

/** A suite that needs something of the machine. Without it the suite is skipped and says why, except in CI. */
export function describeWith(what, isPresent, title, suite) {
  if (isPresent || process.env.CI) describe(title, suite);
  else describe.skip(`${title} (skipped: needs ${what})`, suite);
}
