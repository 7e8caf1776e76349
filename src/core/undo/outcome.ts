import { readFileSync, type Stats } from "node:fs";
import { selfAndAbove } from "../model/paths.ts";
import { visibleEntry } from "../os/entries.ts";
import { onDisk } from "../os/file-name.ts";
import type { PastCall } from "./history.ts";
import { isSameStamp, type KeptCall, type KeptChange, type Left, type Stamp, stampOf, type Version } from "./kept.ts";
import { isAsPromised } from "./promised.ts";

/** A call with no recorded end and no declared content is assumed to have acted within this time. */
export const ACTS_WITHIN_MS = 5000;
/** Some file systems round a time down by this much. */
const COARSEST_TIME_MS = 2000;

/** A key that is the same for an entry before and after a move. */
export function moveKey({ kind, mode, size, modified }: Stamp): string {
  return `${kind} ${mode} ${size} ${modified}`;
}

/** The state that a call is known to have left, to tell its work from later changes. */
export class CallResult {
  readonly #past: PastCall;
  readonly #left = new Map<string, Left>();
  #vacated: Set<string> | undefined;

  constructor(past: PastCall) {
    this.#past = past;
    const { changes, seal } = past.call;
    const deleted = new Set(changes.flatMap(({ op, path }) => (op === "delete" ? path : [])));
    for (const { path, before, movedTo } of changes) {
      if (movedTo === undefined) continue;
      for (const version of before) {
        const arrived = movedTo + version.path.slice(path.length);
        if (![...selfAndAbove(arrived)].some((above) => deleted.has(above))) this.#left.set(arrived, version);
      }
    }
    for (const [path, stamp] of Object.entries(seal?.below ?? {})) this.#left.set(path, stamp);
    for (const [index, { path }] of seal ? changes.entries() : []) {
      const stamp = seal?.left[index];
      if (stamp) this.#left.set(path, stamp);
      else this.#left.delete(path);
    }
  }

  /** By path, the entries that the call is known to have left. */
  get stamps(): ReadonlyMap<string, Left> {
    return this.#left;
  }

  /** Whether the entry at `path`, at or below a change, is as the call left it. For a folder, only its mode counts. */
  isCallsWork(path: string, now: Stats, change: KeptChange): boolean {
    const { seal, time, fileTime = time } = this.#past.call;
    const left = this.#left.get(path);
    if (left) return isSameStamp(left, stampOf(now));
    const isRoot = path === change.path;
    if (seal) return !seal.below && !isRoot && this.#left.has(change.path) && changedBetween(now, time, seal.time + 1);
    if (change.isParent && isRoot) return now.isDirectory();
    // Times cannot tell who added a file to a new folder.
    if (change.op === "delete" || change.isUnsure || (!isRoot && change.before.length === 0)) return false;
    if (change.promised && isRoot) {
      return isAsPromised(change, stampOf(now), () => readFileSync(onDisk(path), "utf8"));
    }
    // An old file in the place of a new one was moved there, which a call with a known move has said.
    if (change.before.length === 0 && now.mtimeMs < fileTime - COARSEST_TIME_MS) return false;
    return !this.#past.wasChangedLater(path) && changedBetween(now, fileTime, fileTime + ACTS_WITHIN_MS);
  }

  /** Whether the call is known to have left an entry as it found it. */
  leftAlone(version: Version): boolean {
    const left = this.#left.get(version.path);
    return left !== undefined && isSameStamp(left, version);
  }

  /** For a missing entry: whether the call left it, there or elsewhere, and somebody has removed it since. */
  wasTakenAway(version: Version): boolean {
    if (this.#left.has(version.path)) return true;
    this.#vacated ??= new Set([...this.#left].flatMap(([path, stamp]) => (visibleEntry(path) ? [] : moveKey(stamp))));
    return this.#vacated.has(moveKey(version));
  }
}

/** Whether a write at this time can be that of a call whose end nobody saw. */
export function actedInTime({ time, fileTime = time }: KeptCall, modified: number): boolean {
  return modified >= fileTime - COARSEST_TIME_MS && modified <= fileTime + ACTS_WITHIN_MS;
}

/** A move or `chmod` leaves the mtime unchanged, and shows only in the ctime. */
function changedBetween(stats: Stats, start: number, end: number): boolean {
  const isBetween = (time: number): boolean => time >= start - COARSEST_TIME_MS && time <= end;
  if (stats.isDirectory()) return isBetween(stats.ctimeMs);
  return isBetween(stats.mtimeMs) || (stats.mtimeMs <= end && isBetween(stats.ctimeMs));
}
