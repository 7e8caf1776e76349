import { existsSync, readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import type { UndoSettings } from "../policy/sections/undo.ts";
import { entryAt } from "../system/entries.ts";
import { fileKey } from "../system/file-key.ts";
import { readStored, writeStored } from "../system/json-file.ts";
import { withLock } from "../system/lock.ts";
import { privateFolder } from "../system/places.ts";

const VERSION = 1;
const DAY = 86_400_000;
const BLOCK = 4096;
export const MEGABYTE = 1_000_000;

/** A sweep goes well under the cap, so that the next call does not sweep again. */
const FILL_AFTER_SWEEP = 0.75;

export interface Limits {
  readonly bytes: number;
  readonly callBytes: number;
  readonly age: number;
}

interface Usage {
  readonly bytes: number;
  readonly swept: number;
  readonly limits: Limits;
}

export function limitsOf({ maxMegabytes = 2000, maxCallMegabytes = 500, maxDays = 14 }: UndoSettings = {}): Limits {
  const bytes = maxMegabytes * MEGABYTE;
  // What is being restored and what that replaces must both outlast a sweep.
  return { bytes, callBytes: Math.min(maxCallMegabytes * MEGABYTE, bytes / 3), age: maxDays * DAY };
}

/** Each project has a shelf of its own, so that neither its limits nor its churn cost another its old versions. */
export function shelfOf(stateFolder: string, project: string): string {
  return join(stateFolder, "undo", fileKey(project));
}

export function allShelves(stateFolder: string): string[] {
  return pathsIn(join(stateFolder, "undo"));
}

export function sizeOnDisk(bytes: number): number {
  return Math.ceil(bytes / BLOCK) * BLOCK;
}

/**
 * Counts bytes that were added. Past the cap, and once a day, the files that were used longest ago go.
 * The daily sweep covers every shelf, since a project that is no longer worked on would never sweep its own.
 */
export function account(shelf: string, added: number, limits: Limits): void {
  let wasDue = false;
  updateUsage(shelf, (usage = { bytes: 0, swept: 0, limits }) => {
    wasDue = isDue(usage);
    const grown = { ...usage, bytes: usage.bytes + added, limits };
    return wasDue || grown.bytes > limits.bytes ? sweep(shelf, limits) : grown;
  });
  for (const other of wasDue ? allShelves(join(shelf, "../..")) : []) {
    updateUsage(other, (usage) => (usage?.bytes && isDue(usage) ? sweep(other, usage.limits) : undefined));
  }
}

function isDue({ swept, limits }: Usage): boolean {
  return Date.now() - swept > Math.min(DAY, limits.age);
}

function updateUsage(shelf: string, change: (usage: Usage | undefined) => Usage | undefined): void {
  const file = join(privateFolder(shelf), "usage.json");
  withLock(join(shelf, "lock"), () => {
    const usage = change(readStored<Usage>(file, VERSION));
    if (usage) writeStored(file, VERSION, usage);
  });
}

function sweep(shelf: string, limits: Limits): Usage {
  const files = ["objects", "calls"]
    .flatMap((part) => pathsIn(join(shelf, part)))
    .flatMap((path) => {
      const stats = entryAt(path);
      return stats ? [{ path, used: stats.mtimeMs, size: stats.isFile() ? sizeOnDisk(stats.size) : 0 }] : [];
    })
    .sort((a, b) => a.used - b.used);
  let bytes = files.reduce((sum, file) => sum + file.size, 0);
  const goal = bytes > limits.bytes ? limits.bytes * FILL_AFTER_SWEEP : limits.bytes;
  for (const { path, used, size } of files) {
    if (bytes <= goal && Date.now() - used < limits.age) break;
    rmSync(path, { force: true });
    bytes -= size;
  }
  return { bytes, swept: Date.now(), limits };
}

export function pathsIn(folder: string): string[] {
  return existsSync(folder) ? readdirSync(folder).map((name) => join(folder, name)) : [];
}
