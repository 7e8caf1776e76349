import type { Stats } from "node:fs";
import { dirname } from "node:path";
import { isWithin, selfAndAbove } from "../model/paths.ts";
import { chunksOf, entryAt, haveSameBytes, namesIn, readLink } from "../os/entries.ts";
import { fileIdentity } from "../os/identity.ts";
import { filesOpenForWriting } from "../os/open-files.ts";
import { realPath } from "../os/resolve.ts";
import {
  databaseOf,
  hasPendingJournal,
  hasSideFileContent,
  isDatabase,
  isDatabaseSideFile,
  startsAsDatabase,
} from "./database.ts";
import type { PastCall } from "./history.ts";
import { isSameStamp, type KeptCall, type KeptChange, stampOf, type Version } from "./kept.ts";
import { Objects } from "./objects.ts";
import { CallResult, moveKey } from "./outcome.ts";
import { projectStoreOf } from "./project-store.ts";
import { whyUnreadable } from "./survey.ts";

export type UndoStep =
  /** `restore` recreates a missing entry, and `revert` replaces an existing one. */
  | { readonly action: "restore" | "revert"; readonly path: string; readonly version: Version; readonly isNewer?: true }
  /** Takes away one entry that the call created. */
  | { readonly action: "remove"; readonly path: string; readonly version?: undefined; readonly isNewer?: true };

export interface UndoPlan {
  readonly call: KeptCall;
  readonly isUndone: boolean;
  /** Parents come first. A step that `isNewer` would go against work done after the call, or touch a file in use. */
  readonly steps: readonly UndoStep[];
  /** Files whose old content has expired, or whose folder has become a symlink or a file. */
  readonly lost: readonly string[];
  /** What stays among the entries that the call created, each with the reason. */
  readonly left: readonly { readonly path: string; readonly why: string }[];
}

/** Plans an undo by comparing a call's saved versions with the disk. It changes nothing. */
export function planUndo(stateFolder: string, past: PastCall): UndoPlan {
  const planner = new Planner(past, new Objects(projectStoreOf(stateFolder, past.call.project)));
  // Parents first, and all restores before any removal.
  const changes = past.call.changes.toSorted((a, b) => a.path.length - b.path.length);
  for (const change of changes) if (change.before.length > 0) planner.bringBack(change);
  for (const change of changes) if (change.before.length === 0) planner.takeAway(change);
  return { call: past.call, isUndone: past.isUndone, steps: planner.steps(), lost: planner.lost, left: planner.left };
}

/** The steps that overwrite no later work. A folder's content can be restored while it keeps its newer mode. */
export function withoutNewerWork(steps: readonly UndoStep[]): UndoStep[] {
  const newerPaths = steps.filter((step) => step.isNewer).map(({ path }) => path);
  const closed = new Set(newerPaths.filter((path) => !entryAt(path)?.isDirectory()));
  const occupied = new Set(newerPaths.flatMap((path) => [...selfAndAbove(path)]));
  return steps.filter(({ action, path, isNewer }) => {
    if (isNewer || (action === "remove" && occupied.has(path))) return false;
    return ![...selfAndAbove(path)].some((above) => closed.has(above));
  });
}

interface Removal extends Pick<UndoPlan, "steps" | "left"> {
  /** Nothing remains after the steps. */
  readonly isWhole: boolean;
}

class Planner {
  readonly lost: string[] = [];
  readonly left: UndoPlan["left"][number][] = [];
  readonly #steps = new Map<string, UndoStep>();
  readonly #past: PastCall;
  readonly #outcome: CallResult;
  readonly #objects: Objects;
  /** Folders that are to be made again, below which nothing exists yet. */
  readonly #remade = new Set<string>();
  /** Paths already considered for removal, or inside a folder that is replaced. */
  readonly #settled = new Set<string>();
  /** By `moveKey`, the versions that may not come back. If the call moved one, its new path has the only copy. */
  readonly #staying = new Map<string, "lost" | "newer">();
  /** The paths that were there before the call, and the changes that created others. */
  readonly #older: ReadonlySet<string>;
  readonly #created: ReadonlyMap<string, KeptChange>;
  #open: Set<string> | undefined;

  constructor(past: PastCall, objects: Objects) {
    this.#past = past;
    this.#outcome = new CallResult(past);
    this.#objects = objects;
    const { changes } = past.call;
    this.#older = new Set(changes.flatMap(({ before }) => before.map(({ path }) => path)));
    this.#created = new Map(changes.filter(({ before }) => before.length === 0).map((each) => [each.path, each]));
  }

  steps(): UndoStep[] {
    return [...this.#steps.values()].flatMap((step): UndoStep[] => {
      const now = step.action === "revert" && this.#staying.size > 0 ? entryAt(step.path) : undefined;
      const replaced = now?.isFile() ? this.#staying.get(moveKey(stampOf(now))) : undefined;
      const main = this.#steps.get(databaseOf(step.path) ?? "");
      if (!this.#isSideFile(step, main)) return [replaced ? { ...step, isNewer: true } : step];
      // A database's side file comes back or goes together with its database, or not at all.
      const isTogether = step.action !== "revert" && main?.action === step.action;
      return isTogether ? [{ ...step, ...(main.isNewer && { isNewer: true }) }] : [];
    });
  }

  bringBack(change: KeptChange): void {
    if (!this.#remade.has(dirname(change.path)) && !isReachable(dirname(change.path))) {
      for (const version of change.before) this.#staying.set(moveKey(version), "lost");
      this.lost.push(change.path);
      return;
    }
    let passedOver: string | undefined;
    for (const version of change.before) {
      if (this.#steps.has(version.path) || (passedOver !== undefined && isWithin(version.path, passedOver))) continue;
      if (!this.#addVersion(version, change)) passedOver = version.path;
    }
  }

  takeAway(change: KeptChange): void {
    const isSettled = [...selfAndAbove(change.path)].some((path) => this.#settled.has(path));
    if (isSettled || this.#older.has(change.path) || !isReachable(dirname(change.path))) return;
    const { steps, left } = this.#removalOf(change.path, change);
    for (const step of steps) this.#steps.set(step.path, step);
    for (const each of left) this.left.push(each);
  }

  /** False if what lies below the entry is to be left alone. */
  #addVersion(version: Version, change: KeptChange): boolean {
    const { path, kind } = version;
    const now = this.#remade.has(dirname(path)) ? undefined : entryAt(path);
    if (now && kind === "folder" && path.endsWith("/.git")) return false;
    if (now && isUnchanged(version, now, this.#objects)) return now.isDirectory();
    // An entry that the call left unchanged inside a folder is not restored, whatever has happened to it since.
    const isBystander = path !== change.path && kind !== "folder" && this.#outcome.leftAlone(version);
    if (isBystander && !(now && this.#outcome.isCallsWork(path, now, change))) return false;

    if (!this.#objects.has(version)) {
      this.#staying.set(moveKey(version), "lost");
      this.lost.push(path);
      return true;
    }
    const isNewer =
      this.#isLive(version) || (now ? !this.#mayReplace(version, now, change) : this.#outcome.wasTakenAway(version));
    if (isNewer) this.#staying.set(moveKey(version), "newer");
    this.#steps.set(path, { action: now ? "revert" : "restore", path, version, ...(isNewer && { isNewer }) });
    if (kind === "folder" && !now?.isDirectory()) this.#remade.add(path);
    return true;
  }

  #mayReplace({ path, kind }: Version, now: Stats, change: KeptChange): boolean {
    if (this.#past.call.unfinished || this.#past.call.besideOthers) return false;
    if (!now.isDirectory() || kind === "folder") {
      return this.#outcome.isCallsWork(path, now, change) && !this.#isInUse(path, now);
    }
    const { steps, isWhole } = this.#removalOf(path, change, true);
    return isWhole && !steps.some(({ isNewer }) => isNewer);
  }

  /** The steps that remove the entries that the call created at or below a path. */
  #removalOf(path: string, above: KeptChange, isReplaced = false): Removal {
    this.#settled.add(path);
    const change = this.#created.get(path) ?? above;
    const stays = (why?: string): Removal => ({ steps: [], isWhole: false, left: why ? [{ path, why }] : [] });
    if (this.#older.has(path) && !isReplaced) return stays();
    const now = entryAt(path);
    if (!now) return { steps: [], isWhole: true, left: [] };
    if (now.isDirectory() && whyUnreadable(path, now)) return stays("it cannot be read");
    // A repository counts as work whenever it was made, unless the record has git's own files.
    const git = now.isDirectory() ? entryAt(`${path}/.git`) : undefined;
    if (git && !git.isFile() && !this.#created.has(`${path}/.git/HEAD`)) return stays("it holds a repository");

    const below = (now.isDirectory() ? namesIn(path) : []).map((name) => this.#removalOf(`${path}/${name}`, change));
    const steps = below.flatMap((each) => each.steps);
    const source = now.isDirectory() ? undefined : this.#staying.get(moveKey(stampOf(now)));
    if (source === "lost") return stays("it is the only copy of a file that was moved");
    const isOwn = this.#outcome.isCallsWork(path, now, change);
    if (!isOwn && steps.length === 0)
      return stays(change.path === path ? "changed since" : "not known to be the agent's");
    if (!isOwn || !below.every((each) => each.isWhole))
      return { steps, isWhole: false, left: below.flatMap((each) => each.left) };
    const isNewer = source === "newer" || change.isUnsure || this.#isInUse(path, now);
    return { steps: [{ action: "remove", path, ...(isNewer && { isNewer }) }, ...steps], isWhole: true, left: [] };
  }

  #isInUse(path: string, now: Stats): boolean {
    if (!now.isFile()) return false;
    this.#open ??= filesOpenForWriting();
    return this.#open.has(fileIdentity(now)) || (hasPendingJournal(path) && isDatabase(path));
  }

  /** `main` is the step for the database that the name suggests. */
  #isSideFile({ path, version }: UndoStep, main: UndoStep | undefined): boolean {
    if (!isDatabaseSideFile(path) && !(main?.version && this.#isDatabase(main.version))) return false;
    return (
      !version || (version.kind === "file" && hasSideFileContent(path, version.size, this.#objects.chunksOf(version)))
    );
  }

  #isLive(version: Version): boolean {
    return version.wasLive ?? (version.kind === "file" && hasPendingJournal(version.path) && this.#isDatabase(version));
  }

  #isDatabase(version: Version): boolean {
    const [head] = version.content && this.#objects.has(version) ? this.#objects.chunksOf(version) : [];
    return head !== undefined && startsAsDatabase(head);
  }
}

function isReachable(folder: string): boolean {
  for (let above = folder; ; above = dirname(above)) {
    const stats = entryAt(above);
    if (stats) return stats.isDirectory() && realPath(above) === above;
  }
}

export function isUnchanged(version: Omit<Version, "owner">, now: Stats, objects: Objects): boolean {
  const stamp = stampOf(now);
  const { path, content, link } = version;
  if (stamp.kind !== version.kind || stamp.mode !== version.mode) return false;
  if (link !== undefined) return readLink(path) === link;
  if (!content) return true;
  if (now.size !== version.size) return false;
  return objects.has(version)
    ? haveSameBytes(objects.chunksOf(version), chunksOf(path, now.size))
    : isSameStamp(stamp, version);
}
