import { mkdtempSync, readdirSync, realpathSync, statSync, utimesSync } from "node:fs";
import { join } from "node:path";
import type { Policy } from "../policy/policy.ts";
import { sendSignal } from "../system/background.ts";
import { removeTree } from "../system/entries.ts";
import { fileNameFor } from "../system/file-name.ts";
import { privateFolder } from "../system/places.ts";

const CACHE_LIFE_MS = 30 * 24 * 60 * 60 * 1000;

/** A new folder of this process's. Those that killed processes left beside it are removed. */
export function ownFolder(parent: string): string {
  for (const name of readdirSync(privateFolder(parent))) {
    if (!sendSignal(Number.parseInt(name, 10), 0)) removeTree(join(parent, name));
  }
  return realpathSync.native(mkdtempSync(join(parent, `${process.pid}-`)));
}

export function sessionsFolder(stateFolder: string): string {
  return join(stateFolder, "sandbox/sessions");
}

/** Tells apart policies that let a command see or change different files. */
export class PolicyKeys {
  readonly #keys = new WeakMap<Policy, string>();

  of(policy: Policy): string {
    const known = this.#keys.get(policy);
    if (known) return known;
    const rules = policy.rules.map(({ verdict, op, patterns, except, untrusted }) => [
      verdict,
      op,
      patterns,
      except,
      untrusted,
    ]);
    const key = fileNameFor(JSON.stringify([policy.project, policy.otherwise, rules]));
    this.#keys.set(policy, key);
    return key;
  }
}

/**
 * Where package managers keep downloads for one project. A narrowed task has its own, or it could plant code for
 * commands with more rights. Caches that have not been used for a month are removed.
 */
export function cacheFolder(stateFolder: string, key: string): string {
  const parent = privateFolder(stateFolder, "sandbox/caches");
  const folder = privateFolder(parent, fileNameFor(key));
  utimesSync(folder, new Date(), new Date());
  for (const other of readdirSync(parent).map((name) => join(parent, name))) {
    if (Date.now() - (statSync(other, { throwIfNoEntry: false })?.mtimeMs ?? Date.now()) > CACHE_LIFE_MS)
      removeTree(other);
  }
  return realpathSync.native(folder);
}
