import { existsSync } from "node:fs";
import { AmbitError } from "../model/errors.ts";
import { AMBIT_SCRIPT } from "./places.ts";

/**
 * Throws where the bounds would not hold. Bun and Deno have a `fetch` that follows redirects past Ambit's dispatcher,
 * and cannot run the supervisor. A copy in somebody else's bundle lacks Ambit's presets and programs.
 */
export function requireOwnRuntime(): void {
  const other = ["Bun", "Deno"].find((name) => name.toLowerCase() in process.versions);
  if (other) throw new AmbitError(`Ambit cannot enforce its bounds on ${other}. Run this program with Node.`);
  if (!existsSync(AMBIT_SCRIPT)) {
    throw new AmbitError("Ambit cannot run from inside a bundle. Mark ambit-guard as external, and install it.");
  }
}
