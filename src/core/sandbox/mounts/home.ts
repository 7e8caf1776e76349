import { join } from "node:path";
import { isToolsPart, isWithin, isWithinAny } from "../../model/paths.ts";
import { HOST_DISK } from "../../os/host-disk.ts";
import { type UserSettings, userSettings } from "../../secrets/settings/user-settings.ts";
import type { Workload } from "../workload.ts";
import type { Tree } from "./plan.ts";
import { type Store, storesOf } from "./stores.ts";

/** Programs that are downloaded into a cache and then only run. */
const BROWSERS = /\/(ms-playwright|puppeteer|Cypress|electron|selenium)$/;

/** What stands in the place of a command's home folder. */
export interface HomePlan {
  /** Tools can keep what they like in its hidden entries. It takes a supervisor, which refuses all other changes. */
  readonly isPrivate: boolean;
  readonly stores: readonly Store[];
  /** The read-only trees that tools need to write in, and that get a private layer where the machine can mount one. */
  readonly layered: readonly string[];
  /** The folders on `PATH`. They stay read-only in a layer, or one command could replace another's programs. */
  readonly programs: readonly string[];
  /** The user's settings that the command may not read, and gets without their secrets. */
  readonly settings: readonly Pick<UserSettings, "path" | "text" | "authorities">[];
}

export function settingsFor({ gate, plan }: Workload): UserSettings[] {
  return plan.hasUnreadCode || plan.git.runs ? userSettings(gate) : [];
}

export function planHome(workload: Workload, trees: readonly Tree[], settings: HomePlan["settings"]): HomePlan {
  const { gate, plan, agentHome } = workload;
  const { policy, env, stateFolder } = gate;
  const stores = storesOf(env, policy.home);
  const programs = (env.PATH ?? "").split(":").filter((folder) => folder.startsWith("/"));
  const needsLayer = ({ root, isFolder, writable }: Tree): boolean => {
    if (!isFolder || writable || [policy.project, policy.home, stateFolder].some((own) => isWithin(own, root)))
      return false;
    // An edit of a skill must fail where it is not made for real.
    if (agentHome?.folders.some(({ at }) => isWithin(root, at))) return false;
    if (stores.some(({ path }) => isWithin(root, path) || (isWithin(path, root) && isWithin(root, policy.home))))
      return !programs.includes(root) || stores.some(({ path }) => path === root);
    // Installing into a toolchain is the user's to allow, and is then done for real.
    return isToolsPart(root, policy.home) && !programs.some((folder) => isWithin(folder, root));
  };
  return {
    isPrivate:
      plan.mode === "supervised" && !trees.some(({ root }) => isWithin(policy.home, root)) && policy.home !== "/",
    stores,
    layered: trees.filter(needsLayer).map(({ root }) => root),
    programs,
    settings,
  };
}

/** Without a layer, a part of a store would be read-only in the middle of a private folder. It starts empty instead. */
export function isInTheWay(root: string, { stores, programs }: HomePlan): boolean {
  const isPart = stores.some(({ path }) => root !== path && isWithin(root, path));
  return isPart && !BROWSERS.test(root) && !programs.includes(root) && HOST_DISK.kindOf(root) === "folder";
}

/** The stores that a command could not write in, given the roots of its read-only and its `writable` mounts. */
export function blockedStores({ stores }: HomePlan, readOnly: readonly string[], writable: readonly string[]): Store[] {
  return stores.filter(({ path }) => {
    const nearest = [...readOnly, ...writable]
      .filter((root) => isWithin(path, root))
      .sort((a, b) => b.length - a.length)[0];
    return nearest === undefined || !writable.includes(nearest);
  });
}

/** `~/.cache`, which programs use without asking, unless the command sees the real one. */
export function cachePlace(home: string, shown: readonly string[]): string {
  const usual = join(home, ".cache");
  return isWithinAny(usual, shown) ? "/run/ambit/cache" : usual;
}
