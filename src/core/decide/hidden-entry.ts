import { dirname } from "node:path";
import { isWithinAny } from "../model/paths.ts";
import { reachableEntry } from "../os/entries.ts";
import type { Policy } from "../policy/policy.ts";

/** Each sandbox has its own of these, or programs only probe them. A nested bubblewrap builds its root in the last. */
const MACHINE_STATE = ["/proc", "/sys", "/dev", "/run", "/var/run", "/newroot"];

const PACKAGES = /^.*?\/(node_modules|site-packages)(?=\/)/;

export function isMachineState(path: string): boolean {
  return isWithinAny(path, MACHINE_STATE) && !path.startsWith("/run/media/");
}

/**
 * The entry to name to an agent that could not see `path`; `undefined` if nothing is there anyway. In a banned folder
 * it is that folder, so that a script cannot learn which names it holds. A file of an installed package is of no use
 * without the packages around it.
 */
export function hiddenEntry(path: string, policy: Policy): string | undefined {
  const isBanned = (folder: string): boolean => policy.path("read", folder, true).rule?.verdict === "deny";
  let entry = path;
  while (entry !== "/" && isBanned(dirname(entry))) entry = dirname(entry);
  if (isMachineState(entry) || !reachableEntry(entry)) return undefined;
  const packages = PACKAGES.exec(entry)?.[0];
  const isUnruled = (each: string, isFolder?: boolean): boolean => !policy.path("read", each, isFolder).rule;
  return packages && isUnruled(entry) && isUnruled(packages, true) ? packages : entry;
}
