import { existsSync, readFileSync, readlinkSync, type Stats } from "node:fs";
import { dirname } from "node:path";
import { isWithin } from "../model/paths.ts";
import { entryAt, haveSameContent, visitTree } from "../system/entries.ts";
import { realPath } from "../system/resolve.ts";
import type { PastCall } from "./history.ts";
import { checksum, isSameStamp, type KeptCall, type KeptChange, type Stamp, stampOf, type Version } from "./kept.ts";
import { Objects } from "./objects.ts";
import { shelfOf } from "./shelf.ts";

/** A call that nobody saw end, and that did not say what it would write, is taken to have acted within this time. */
const ACTS_WITHIN_MS = 5000;

export type UndoStep =
  /** `restore` brings back what is missing, and `revert` replaces what is there. */
  | { readonly action: "restore" | "revert"; readonly path: string; readonly version: Version; readonly isNewer?: true }
  /** Takes away what the call created. */
  | { readonly action: "remove"; readonly path: string; readonly version?: undefined; readonly isNewer?: undefined };

export interface UndoPlan {
  readonly call: KeptCall;
  readonly isUndone: boolean;
  /** Parents come first. A step that `isNewer` would overwrite work done after the call. */
  readonly steps: readonly UndoStep[];
  /** Files whose old content has expired, or whose folder has become a link or a file. */
  readonly lost: readonly string[];
}

/** Compares what a call found with what is there now. It changes nothing. */
export function planUndo(stateFolder: string, past: PastCall): UndoPlan {
  const planner = new Planner(past, new Objects(shelfOf(stateFolder, past.call.project)));
  for (const [index, change] of past.call.changes.entries()) planner.add(change, past.call.seal?.left[index]);
  return { call: past.call, isUndone: past.isUndone, steps: planner.steps, lost: planner.lost };
}

class Planner {
  readonly steps: UndoStep[] = [];
  readonly lost: string[] = [];
  readonly #past: PastCall;
  readonly #objects: Objects;
  /** Folders that are to be made again, below which nothing exists yet. */
  readonly #remade = new Set<string>();

  constructor(past: PastCall, objects: Objects) {
    this.#past = past;
    this.#objects = objects;
  }

  add(change: KeptChange, left: Stamp | null | undefined): void {
    const { path, before } = change;
    if (!this.#remade.has(dirname(path)) && !isReachable(dirname(path))) {
      if (before.length > 0) this.lost.push(path);
    } else if (before.length === 0) {
      const now = entryAt(path);
      if (now && this.#isCallsWork(path, now, change, left)) this.steps.push({ action: "remove", path });
    } else {
      let passedOver: string | undefined;
      for (const version of before) {
        if (passedOver !== undefined && isWithin(version.path, passedOver)) continue;
        if (!this.#addVersion(version, change, left)) passedOver = version.path;
      }
    }
  }

  /** False if what lies below the entry is to be left alone. */
  #addVersion(version: Version, change: KeptChange, left: Stamp | null | undefined): boolean {
    const { path, content, kind } = version;
    const now = this.#remade.has(dirname(path)) ? undefined : entryAt(path);
    if (now && kind === "folder" && path.endsWith("/.git")) return false;
    if (now && (this.#past.call.unfinished || isUnchanged(version, now, this.#objects))) return now.isDirectory();

    if (content && "object" in content && !existsSync(this.#objects.pathOf(content.object))) this.lost.push(path);
    else if (!now) this.steps.push({ action: "restore", path, version });
    else {
      const onlyMode = kind === "folder" && now.isDirectory();
      const isNewer = !onlyMode && !this.#isCallsWork(path, now, change, left);
      this.steps.push({ action: "revert", path, version, ...(isNewer && { isNewer }) });
    }
    if (kind === "folder" && !now?.isDirectory()) this.#remade.add(path);
    return true;
  }

  /** Whether what stands at `path` is what the call left there, and not somebody's later work. */
  #isCallsWork(path: string, now: Stats, change: KeptChange, left: Stamp | null | undefined): boolean {
    const { seal, time } = this.#past.call;
    const isRoot = path === change.path;
    if (seal) {
      if (!left || (isRoot && !isSameStamp(left, stampOf(now)))) return false;
      return (isRoot && !now.isDirectory()) || isOlderThan(path, seal.time + 1);
    }
    if (change.op === "delete") return false;
    if (change.promised && isRoot) return now.isFile() && checksum(readFileSync(path, "utf8")) === change.promised;
    return !this.#past.wasChangedLater(path) && isOlderThan(path, time + ACTS_WITHIN_MS);
  }
}

function isReachable(folder: string): boolean {
  for (let above = folder; ; above = dirname(above)) {
    const stats = entryAt(above);
    if (stats) return stats.isDirectory() && realPath(above) === above;
  }
}

/** A repository counts as work whenever it was made. Folders' own times move with every undo, so they do not count. */
function isOlderThan(root: string, time: number): boolean {
  let isOlder = true;
  visitTree(root, (path, stats) => {
    isOlder &&= stats.isDirectory() ? !path.endsWith("/.git") : stats.mtimeMs <= time;
    return isOlder;
  });
  return isOlder;
}

function isUnchanged(version: Version, now: Stats, objects: Objects): boolean {
  const stamp = stampOf(now);
  const { path, content, link } = version;
  if (stamp.kind !== version.kind || stamp.mode !== version.mode) return false;
  if (link !== undefined) return readlinkSync(path) === link;
  if (!content) return true;
  if (now.size !== version.size) return false;
  if ("inline" in content) return readFileSync(path, "base64") === content.inline;
  const object = objects.pathOf(content.object);
  const stored = entryAt(object);
  return stored ? haveSameContent(path, now, object, stored) : isSameStamp(stamp, version);
}
