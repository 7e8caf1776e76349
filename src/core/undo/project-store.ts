import { existsSync, rmSync } from "node:fs";
import { basename, join } from "node:path";
import { entryAt, pathsIn } from "../os/entries.ts";
import { withLock } from "../os/lock.ts";
import { privateFolder } from "../os/places.ts";
import type { UndoSettings } from "../policy/sections/undo.ts";
import { fileKey } from "../state/file-key.ts";
import { readStored, writeStored } from "../state/json-file.ts";
import { UNDO, UNDO_CALLS, UNDO_OBJECTS } from "../state/layout.ts";
import { SteadyClock } from "./clock.ts";

const DAY = 86_400_000;
const BLOCK = 4096;
export const MEGABYTE = 1_000_000;

/** A sweep goes well under the cap, so that the next call does not sweep again. */
const FILL_AFTER_SWEEP = 0.75;

/** All project stores together hold at most this many times the largest cap that a project has. */
const FULL_STORES = 5;
/** The whole store is added up whenever a project store has grown by this share of its cap. */
const GROWTH_BETWEEN_TOTALS = 1 / 16;

/** In the name of each stored file that holds only build output. */
export const OUTPUT_MARK = "+output";
/** Content up to this share of a cap is small. Each further class of size is sixteen times the one before. */
const SMALL_SHARE = 1 / 2048;
/** The eviction rank of build output: before everything but the largest size class. */
const OUTPUT_RANK = 2.5;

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
  /** Files of a higher rank are evicted first. */
  readonly rank: number;
}

export function limitsOf({ maxMegabytes = 2000, maxCallMegabytes = 500, maxDays = 14 }: UndoSettings = {}): Limits {
  const bytes = maxMegabytes * MEGABYTE;
  // Both the versions being restored and those that they replace must survive a sweep.
  return { bytes, callBytes: Math.min(maxCallMegabytes * MEGABYTE, bytes / 3), age: maxDays * DAY };
}

/** Each project has its own store, so that its limits and its churn evict its own old versions first. */
export function projectStoreOf(stateFolder: string, project: string): string {
  return join(stateFolder, UNDO.path, fileKey(project));
}

export function allProjectStores(stateFolder: string): string[] {
  return pathsIn(join(stateFolder, UNDO.path)).filter((path) => !basename(path).includes("."));
}

export function sizeOnDisk(bytes: number): number {
  return Math.ceil(bytes / BLOCK) * BLOCK;
}

/** Counts added bytes. Sweeps this store past a cap, and all stores daily, as an idle project never sweeps its own. */
export function account(projectStore: string, added: number, limits: Limits): void {
  const stepOf = (bytes: number): number => Math.floor(bytes / (limits.bytes * GROWTH_BETWEEN_TOTALS));
  const now = new SteadyClock(projectStore).now();
  let concernsAll = false;
  updateUsage(projectStore, (usage = { bytes: 0, swept: 0, limits }) => {
    const grown = { ...usage, bytes: usage.bytes + added, limits };
    concernsAll = isDue(usage, now) || stepOf(grown.bytes) > stepOf(usage.bytes);
    return isDue(usage, now) || grown.bytes > limits.bytes ? sweep(projectStore, limits, now) : grown;
  });
  if (concernsAll) sweepStore(allProjectStores(join(projectStore, "../..")), limits, now);
}

/** Past the cap of the whole store, files are evicted in the same order, whichever project they belong to. */
function sweepStore(projectStores: readonly string[], { callBytes }: Limits, now: number): void {
  let [total, cap] = [0, 0];
  for (const projectStore of projectStores) {
    const usage = updateUsage(projectStore, (old) =>
      old?.bytes && isDue(old, now) ? sweep(projectStore, old.limits, now) : undefined,
    );
    total += usage?.bytes ?? 0;
    if (usage?.bytes) cap = Math.max(cap, usage.limits.bytes * FULL_STORES);
  }
  if (total <= cap) return;
  makeRoom(filesIn(projectStores, cap / FULL_STORES), cap, callBytes);
  for (const projectStore of projectStores)
    updateUsage(projectStore, (usage) => usage && sweep(projectStore, usage.limits, now));
}

function isDue({ swept, limits }: Usage, now: number): boolean {
  return now - swept > Math.min(DAY, limits.age);
}

/** Stores the result of `change`, if any, and returns the current usage. */
function updateUsage(projectStore: string, change: (usage: Usage | undefined) => Usage | undefined): Usage | undefined {
  const file = join(privateFolder(projectStore), "usage.json");
  return withLock(join(projectStore, "lock"), () => {
    const before = readStored<Usage>(file, UNDO.usageVersion);
    const after = change(before);
    if (after) writeStored(file, UNDO.usageVersion, after);
    return after ?? before;
  });
}

function sweep(projectStore: string, limits: Limits, now: number): Usage {
  const files = filesIn([projectStore], limits.bytes);
  const isExpired = ({ used }: StoredFile): boolean => now - used >= limits.age;
  for (const { path } of files.filter(isExpired)) rmSync(path, { force: true });
  const bytes = makeRoom(
    files.filter((file) => !isExpired(file)),
    limits.bytes,
    limits.callBytes,
  );
  // Removes the symlinks to deleted objects.
  for (const path of pathsIn(join(projectStore, UNDO_OBJECTS.path)))
    if (!existsSync(path)) rmSync(path, { force: true });
  return { bytes, swept: now, limits };
}

/** Least recently used first. A journal file ranks as small, since it holds small files. */
function filesIn(projectStores: readonly string[], cap: number): StoredFile[] {
  return projectStores
    .flatMap((projectStore) => [UNDO_OBJECTS, UNDO_CALLS].flatMap(({ path }) => pathsIn(join(projectStore, path))))
    .flatMap((path) => {
      const stats = entryAt(path);
      if (!stats?.isFile()) return [];
      const sizeClass = path.endsWith(".jsonl") ? 0 : Math.ceil(Math.log2(stats.size / (cap * SMALL_SHARE)) / 4);
      const rank = Math.max(0, sizeClass) + (basename(path).includes(OUTPUT_MARK) ? OUTPUT_RANK : 0);
      return [{ path, used: stats.mtimeMs, size: sizeOnDisk(stats.size), rank }];
    })
    .sort((a, b) => a.used - b.used);
}

/** Returns the bytes that remain. The newest `callBytes` stay whatever their rank, so the latest call can be undone. */
function makeRoom(files: readonly StoredFile[], cap: number, callBytes: number): number {
  let bytes = files.reduce((sum, file) => sum + file.size, 0);
  if (bytes <= cap) return bytes;
  let newer = bytes;
  const older = files.filter(({ size }) => {
    newer -= size;
    return newer >= callBytes;
  });
  for (const { path, size } of older.sort((a, b) => b.rank - a.rank)) {
    if (bytes <= cap * FILL_AFTER_SWEEP) break;
    rmSync(path, { force: true });
    bytes -= size;
  }
  return bytes;
}
