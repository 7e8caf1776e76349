import { existsSync, fstatSync } from "node:fs";
import { pathsIn, removeTreeUnchecked } from "./entries.ts";
import { FileLock } from "./lock.ts";

/**
 * Ties a file or folder to a live process, by a lock beside it: `a.json` has `a.json.lock`, and `a.pid` has `a.lock`.
 * A process id would not do, because a killed process's may be another's by now.
 */
export interface Lease {
  readonly path: string;
  /** Removes the path and its lock. */
  end(): void;
}

/** `undefined` if another holds the lease. Take it before making the path, or the path may be swept. */
export function takeLease(path: string): Lease | undefined {
  const lockFile = `${path.replace(/\.pid$/, "")}.lock`;
  const lock = new FileLock(lockFile);
  let isHeld = lock.tryTake();
  // A lock file that has been removed excludes nobody, and the path may have a new owner.
  const isCurrent = (): boolean => fstatSync(lock.descriptor).nlink > 0;
  if (!isHeld || !isCurrent()) {
    lock.close();
    return isHeld ? takeLease(path) : undefined;
  }
  const end = (): void => {
    if (!isHeld) return;
    if (isCurrent()) for (const each of [path, lockFile]) removeTreeUnchecked(each);
    isHeld = false;
    lock.close();
  };
  return { path, end };
}

/** Whether a live process owns the path. What a dead one left is removed. */
export function isLeased(path: string): boolean {
  if (!existsSync(path)) return false;
  const abandoned = takeLease(path);
  abandoned?.end();
  return !abandoned;
}

/** Removes what dead processes left in a folder, and gives the paths of the live ones. */
export function sweepLeases(folder: string, ending = ""): string[] {
  return pathsIn(folder, ending).filter((path) => !path.endsWith(".lock") && isLeased(path));
}
