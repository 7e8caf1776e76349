import { rmSync } from "node:fs";
import { join } from "node:path";
import type { UndoSettings } from "../policy/sections/undo.ts";
import { entryAt, pathsIn } from "../system/entries.ts";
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

/** All shelves together hold at most this many times the largest cap that a project has. */
const FULL_SHELVES = 5;
/** The whole store is added up whenever a shelf has grown by this share of its cap. */
const GROWTH_BETWEEN_TOTALS = 1 / 16;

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

interface StoredFile {
  readonly path: string;
  readonly used: number;
  readonly size: number;
}

export function limitsOf({ maxMegabytes = 2000, maxCallMegabytes = 500, maxDays = 14 }: UndoSettings = {}): Limits {
  const bytes = maxMegabytes * MEGABYTE;
  // What is being restored and what that replaces must both outlast a sweep.
  return { bytes, callBytes: Math.min(maxCallMegabytes * MEGABYTE, bytes / 3), age: maxDays * DAY };
}

/** Each project has a shelf of its own, so that its limits and its churn bear on its own old versions first. */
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
 * Counts bytes that were added. Past a cap, and once a day, the files that were used longest ago go.
 * The daily sweep covers every shelf, since a project that is no longer worked on would never sweep its own.
 */
export function account(shelf: string, added: number, limits: Limits): void {
  const stepOf = (bytes: number): number => Math.floor(bytes / (limits.bytes * GROWTH_BETWEEN_TOTALS));
  let concernsAll = false;
  updateUsage(shelf, (usage = { bytes: 0, swept: 0, limits }) => {
    const grown = { ...usage, bytes: usage.bytes + added, limits };
    concernsAll = isDue(usage) || stepOf(grown.bytes) > stepOf(usage.bytes);
    return isDue(usage) || grown.bytes > limits.bytes ? sweep(shelf, limits) : grown;
  });
  if (concernsAll) sweepStore(allShelves(join(shelf, "../..")));
}

/** Past the cap of the whole store, the oldest files go, whichever shelf they are on. */
function sweepStore(shelves: readonly string[]): void {
  let [total, cap] = [0, 0];
  for (const shelf of shelves) {
    const usage = updateUsage(shelf, (old) => (old?.bytes && isDue(old) ? sweep(shelf, old.limits) : undefined));
    total += usage?.bytes ?? 0;
    if (usage?.bytes) cap = Math.max(cap, usage.limits.bytes * FULL_SHELVES);
  }
  if (total <= cap) return;
  removeOldest(filesOn(shelves), cap, Number.POSITIVE_INFINITY);
  for (const shelf of shelves) updateUsage(shelf, (usage) => usage && sweep(shelf, usage.limits));
}

function isDue({ swept, limits }: Usage): boolean {
  return Date.now() - swept > Math.min(DAY, limits.age);
}

/** Stores what `change` gives, if anything, and gives the usage as it then is. */
function updateUsage(shelf: string, change: (usage: Usage | undefined) => Usage | undefined): Usage | undefined {
  const file = join(privateFolder(shelf), "usage.json");
  return withLock(join(shelf, "lock"), () => {
    const before = readStored<Usage>(file, VERSION);
    const after = change(before);
    if (after) writeStored(file, VERSION, after);
    return after ?? before;
  });
}

function sweep(shelf: string, limits: Limits): Usage {
  return { bytes: removeOldest(filesOn([shelf]), limits.bytes, limits.age), swept: Date.now(), limits };
}

/** Those that were used longest ago come first. */
function filesOn(shelves: readonly string[]): StoredFile[] {
  return shelves
    .flatMap((shelf) => [...pathsIn(join(shelf, "objects")), ...pathsIn(join(shelf, "calls"))])
    .flatMap((path) => {
      const stats = entryAt(path);
      return stats ? [{ path, used: stats.mtimeMs, size: stats.isFile() ? sizeOnDisk(stats.size) : 0 }] : [];
    })
    .sort((a, b) => a.used - b.used);
}

/** Gives the bytes that are left. */
function removeOldest(files: readonly StoredFile[], cap: number, age: number): number {
  let bytes = files.reduce((sum, file) => sum + file.size, 0);
  const goal = bytes > cap ? cap * FILL_AFTER_SWEEP : cap;
  for (const { path, used, size } of files) {
    if (bytes <= goal && Date.now() - used < age) break;
    rmSync(path, { force: true });
    bytes -= size;
  }
  return bytes;
}
