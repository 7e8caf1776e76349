import type { Stats } from "node:fs";

/** File timestamps are coarse, so a later change can still get one this recent. Some disks keep whole seconds. */
const [STAMP_GRAIN_MS, COARSE_GRAIN_MS] = [25, 2000];

// The ways to tell whether two looks saw the same file, each named by what it survives.
// Their results are stored, or go into stored ids, so their bytes must not change.

/** Survives a rename and any write. A new file can get a deleted one's. */
export function fileIdentity({ dev, ino }: Stats): string {
  return `${dev}:${ino}`;
}

/** Survives a rename and any write, but not being made anew under the same inode. */
export function birthIdentity(stats: Stats | undefined): string {
  return `${stats?.ino} ${stats?.birthtimeMs}`;
}

/** Survives a rename and a change of mode, but no write. */
export function writeIdentity(stats: Stats | undefined): string {
  return `${stats?.ino} ${stats?.size} ${stats?.mtimeMs}`;
}

/** Survives a rename, but no write and no change of mode. */
export function contentIdentity(stats: Stats): string {
  return `${fileIdentity(stats)} ${stats.size} ${stats.mtimeMs} ${stats.mode}`;
}

/** Survives nothing: no program can set the change time. */
export function stateIdentity(stats: Stats): string {
  return `${fileIdentity(stats)} ${stats.size} ${stats.ctimeMs}`;
}

/** Whether a `stateIdentity` is of a file on the same file system as this one. */
export function isOnDeviceOf(state: string, { dev }: Stats): boolean {
  return state.startsWith(`${dev}:`);
}

/** The `stateIdentity` of an entry, or `undefined` if it was so new at `time` that it may have changed again unseen. */
export function settledState(stats: Stats | undefined, time = Date.now()): string | undefined {
  if (!stats) return undefined;
  const grain = stats.ctimeMs % 1000 === 0 ? COARSE_GRAIN_MS : STAMP_GRAIN_MS;
  return time - stats.ctimeMs >= grain ? stateIdentity(stats) : undefined;
}

/** The `settledState` of several entries in one. That an entry is absent is a state too. */
export function settledStates(entries: readonly (Stats | undefined)[]): string | undefined {
  const now = Date.now();
  const states = entries.map((stats) => (stats ? settledState(stats, now) : "absent"));
  return states.includes(undefined) ? undefined : states.join();
}

/** Survives only a restart, which may renumber the device. The last part is the change time. */
export function stateAcrossRestarts(stats: Stats | undefined): number[] {
  return stats ? [stats.ino, stats.size, stats.ctimeMs] : [];
}

/** A file's survives only a restart. A folder's also survives changes to its entries, which move its times. */
export function stateApartFromEntries(stats: Stats | undefined): string {
  if (!stats?.isFile() && !stats?.isSymbolicLink()) return `${stats?.ino ?? "absent"}`;
  return `${stats.ino}:${stats.size}:${stats.mtimeMs}:${stats.ctimeMs}`;
}
