import { dirname } from "node:path";
import { isWithinAny } from "../model/paths.ts";
import { reachableEntry } from "../os/entries.ts";
import type { Policy } from "../policy/policy.ts";

/** Each sandbox has its own of these, or programs only probe them. */
const MACHINE_STATE = ["/proc", "/sys", "/dev", "/run", "/var/run"];

export function isMachineState(path: string): boolean {
  return isWithinAny(path, MACHINE_STATE) && !path.startsWith("/run/media/");
}

/**
 * The entry to name to an agent that could not see `path`; `undefined` if nothing is there anyway. In a banned folder
 * it is that folder, so that a script cannot learn which names it holds.
 */
export function hiddenEntry(path: string, policy: Policy): string | undefined {
  const isBanned = (folder: string): boolean => policy.path("read", folder, true).rule?.verdict === "deny";
  let entry = path;
  while (entry !== "/" && isBanned(dirname(entry))) entry = dirname(entry);
  return !isMachineState(entry) && reachableEntry(entry) ? entry : undefined;
}
