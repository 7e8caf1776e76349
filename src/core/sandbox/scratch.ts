import { realpathSync, utimesSync } from "node:fs";
import { expiredIn, removeTreeUnchecked } from "../os/entries.ts";
import { privateFolder } from "../os/places.ts";
import type { Policy } from "../policy/policy.ts";
import { secureFileKey } from "../state/file-key.ts";
import { SANDBOX_CACHES } from "../state/layout.ts";

const CACHE_LIFE_MS = 30 * 24 * 60 * 60 * 1000;

/** Tells apart policies that let a command see or change different files. */
export class PolicyKeys {
  readonly #keys = new WeakMap<Policy, string>();

  of(policy: Policy): string {
    const known = this.#keys.get(policy);
    if (known) return known;
    const { project, scopes } = policy.portable();
    const key = secureFileKey(JSON.stringify([project, policy.unnamed, policy.ignoresCase, scopes]));
    this.#keys.set(policy, key);
    return key;
  }
}

/**
 * Where package managers keep downloads for one project. A narrowed task has its own, or it could plant code for
 * commands with more rights. Caches that have not been used for a month are removed.
 */
export function cacheFolder(stateFolder: string, key: string): string {
  const parent = privateFolder(stateFolder, SANDBOX_CACHES.path);
  const folder = privateFolder(parent, secureFileKey(key));
  utimesSync(folder, new Date(), new Date());
  for (const unused of expiredIn(parent, CACHE_LIFE_MS)) removeTreeUnchecked(unused);
  return realpathSync.native(folder);
}
