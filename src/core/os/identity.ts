import type { Stats } from "node:fs";

// The ways to tell whether two looks saw the same file, each named by what it survives.

/** Survives a rename and any write. A new file can get a deleted one's. */
export function fileIdentity({ dev, ino }: Stats): string {
  return `${dev}:${ino}`;
}

/** Survives a rename, but no write and no change of mode. */
export function contentIdentity(stats: Stats): string {
  return `${fileIdentity(stats)} ${stats.size} ${stats.mtimeMs} ${stats.mode}`;
}

/** Survives nothing: no program can set the change time. */
export function stateIdentity(stats: Stats): string {
  return `${fileIdentity(stats)} ${stats.size} ${stats.ctimeMs}`;
}
