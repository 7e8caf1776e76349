// Joins the calls of a session into one change for each entry, without ever reaching back past somebody else's edit.
import { dirname } from "node:path";
import { fileUnder } from "../model/lists.ts";
import { haveSameBytes, reachableEntry } from "../os/entries.ts";
import { keptSide, presentSide, showsNoneOf } from "./comparison.ts";
import type { PastCall } from "./history.ts";
import { isSameStamp, type KeptCall, type KeptChange, type Left, stampOf, undoneBy, type Version } from "./kept.ts";
import type { Objects } from "./objects.ts";
import { actedInTime, CallResult, moveKey } from "./outcome.ts";
import { isUnchanged } from "./plan.ts";
import { isAsPromised } from "./promised.ts";

/** No entry has this stamp, so whatever is found in its place counts as somebody else's work. */
const UNSEEN: Left = { kind: "other", mode: -1, size: 0, modified: 0 };

const LARGEST_COMPARED = 1_000_000;

/** What one call, or several in a row, did to an entry. */
export interface Transition {
  readonly path: string;
  /** Missing where there was nothing. */
  readonly before: Version | undefined;
  /** `null` where nothing was left. */
  readonly left: Left | null;
  /** The last of the calls, and its change at or above the path. */
  readonly call: KeptCall;
  readonly change: KeptChange;
  /** Nobody saw the call end, so `left` is only what is there now, or else `UNSEEN`. */
  readonly isGuessed?: boolean;
}

export interface NetChange extends Transition {
  /** What the session did before somebody else's edit, oldest first. */
  readonly earlier: readonly Transition[];
}

/** What undo keeps of one session. */
export class SessionWork {
  /** Newest first, without undos, each with the entries other than folders that it changed. */
  readonly calls: { readonly call: KeptCall; readonly isUndone: boolean; readonly files: readonly string[] }[] = [];
  /** Newest first. */
  readonly #transitions = new Map<string, Transition[]>();
  /** The ids of the calls that the undos among them took back. */
  readonly #undone = new Set<string>();
  readonly #objects: Objects;
  #net: NetChange[] | undefined;

  constructor(objects: Objects) {
    this.#objects = objects;
  }

  /** Takes the session's calls and the undos of them, newest first. */
  add(past: PastCall): void {
    const { call, isUndone } = past;
    if (call.unfinished) return;
    const transitions = transitionsOf(past);
    for (const id of undoneBy(call)) this.#undone.add(id);
    // An earlier release filed each undo under a session of its own, so no transition here would cancel these.
    const isCancelled = isUndone && !this.#undone.has(call.id);
    for (const transition of isCancelled ? [] : transitions) fileUnder(this.#transitions, transition.path, transition);
    const files = transitions.flatMap(({ path, before, left, change }) =>
      change.isParent || (left ?? before)?.kind === "folder" ? [] : path,
    );
    if (!call.undoes) this.calls.push({ call, isUndone, files });
  }

  /** The changes that still stand, by path, as of the first time that this is asked. */
  net(): readonly NetChange[] {
    this.#net ??= this.#standing();
    return this.#net;
  }

  #standing(): NetChange[] {
    const changes = [...this.#transitions.values()].flatMap((transitions) => {
      const runs = this.#runsOf(
        transitions.filter((each, index) => !this.#leftNoTrace(each, transitions[index - 1])).reverse(),
      );
      while (this.#isBack(runs.at(-1))) runs.pop();
      const last = runs.pop();
      return last ? { ...last, left: this.#leftNow(last), earlier: runs } : [];
    });
    return changes.sort((a, b) => (a.path < b.path ? -1 : 1));
  }

  /**
   * Joins each transition to the one before, unless somebody else came between. A run that changed nothing is dropped.
   * An undo is no work of the session, whatever it overwrote: the runs become what they were at the version it restores.
   */
  #runsOf(transitions: readonly Transition[]): Transition[] {
    let runs: Transition[] = [];
    const stages: { readonly version: Version | undefined; readonly runs: readonly Transition[] }[] = [];
    for (const next of transitions) {
      // A host may never have made the write that its hook let through.
      if (runs.at(-1)?.isGuessed && isSame(runs.at(-1)?.before, next.before)) runs.pop();
      const restored = next.call.undoes && stages.findLast(({ version }) => isSame(version, next.left));
      stages.push({ version: next.before, runs: [...runs] });
      if (restored) {
        runs = [...restored.runs];
        continue;
      }
      const last = runs.at(-1);
      const isJoined = last !== undefined && this.#follows(next.before, last);
      const run = isJoined ? { ...next, before: runs.pop()?.before } : next;
      if (run.isGuessed || !isSame(run.before, run.left)) runs.push(run);
    }
    return runs;
  }

  /** Whether a host's write shows nowhere in the file as it was next found. Mostly a person said no at its prompt. */
  #leftNoTrace({ path, before, change, isGuessed }: Transition, next: Transition | undefined): boolean {
    if (!isGuessed || !change.result || path !== change.path) return false;
    const objects = this.#objects;
    const found = next ? next.before && keptSide(next.before, objects) : presentSide(path);
    if (found?.kind !== "file" || found.size > LARGEST_COMPARED) return false;
    const promised = keptSide({ kind: "file", mode: found.mode, modified: 0, ...change.result }, objects);
    return showsNoneOf(before && keptSide(before, objects), promised, found);
  }

  /** Whether a version is what a transition left. */
  #follows(version: Version | undefined, { path, left, isGuessed, call, change }: Transition): boolean {
    if (!isGuessed) return isSame(version, left) || this.#haveSameContent(version, left);
    if (!version || call.seal || change.isUnsure) return false;
    if (change.isParent) return version.kind === "folder";
    if (change.promised === undefined || path !== change.path) return actedInTime(call, version.modified);
    return this.#objects.has(version) && isAsPromised(change, version, () => this.#objects.read(version).toString());
  }

  /** A file that was saved again as it was, as `git stash pop` does, still holds only the session's work. */
  #leftNow({ path, left }: Transition): Left | null {
    const now = left?.content && reachableEntry(path);
    if (!now || isSameStamp(left, stampOf(now))) return left;
    return isUnchanged({ ...left, path }, now, this.#objects) ? { ...left, modified: now.mtimeMs } : left;
  }

  #haveSameContent(version: Version | undefined, left: Left | null): boolean {
    if (!version?.content || !left?.content || version.size !== left.size || version.mode !== left.mode) return false;
    const objects = this.#objects;
    return (
      objects.has(version) && objects.has(left) && haveSameBytes(objects.chunksOf(version), objects.chunksOf(left))
    );
  }

  /** Whether the entry is as it was before, whoever brought that about. */
  #isBack(run: Transition | undefined): boolean {
    if (!run) return false;
    const now = reachableEntry(run.path);
    if (!run.before || !now) return !run.before && !now;
    return isSameStamp(run.before, stampOf(now)) || isUnchanged(run.before, now, this.#objects);
  }
}

/** Net changes as one call, which undo plans like any other. */
export function asOneCall(changes: readonly NetChange[], label: Omit<KeptCall, "changes">): PastCall {
  const kept = changes.map(({ path, before, left, change }): KeptChange => {
    return { op: left ? "write" : "delete", path, before: before ? [before] : [], isUnsure: change.isUnsure };
  });
  // A file that was moved, and does not come back to its old place, must stay in its new one.
  const unrestored = new Set(
    changes.flatMap(({ earlier }) => earlier.flatMap(({ before }) => (before ? moveKey(before) : []))),
  );
  const left = changes.map(({ left, before, call }) =>
    left && ((before && call.besideOthers) || (left.kind === "file" && unrestored.has(moveKey(left)))) ? UNSEEN : left,
  );
  const call = { ...label, changes: kept, seal: { time: label.time, left, below: {} } };
  return { call, isUndone: false, wasChangedLater: () => false };
}

function isSame(version: Version | undefined, left: Left | null | undefined): boolean {
  return version && left ? isSameStamp(version, left) : !version && !left;
}

function transitionsOf(past: PastCall): Transition[] {
  const { call } = past;
  const result = new CallResult(past);
  const changes = new Map(call.changes.map((change) => [change.path, change]));
  const versions = new Map<string, Version>();
  for (const { before } of call.changes)
    for (const version of before) if (!versions.has(version.path)) versions.set(version.path, version);

  return [...new Set([...changes.keys(), ...versions.keys(), ...result.stamps.keys()])].flatMap((path) => {
    let root = path;
    while (!changes.has(root) && root !== "/") root = dirname(root);
    const [change, before, stamp] = [changes.get(root), versions.get(path), result.stamps.get(path)];
    if (!change) return [];
    // In a folder that was there before, an old entry of which nothing is kept is not the call's own.
    const isInOldFolder = root !== path && change.before[0]?.kind === "folder" && call.seal !== undefined;
    if (!before && stamp && isInOldFolder && stamp.modified < (call.fileTime ?? call.time)) return [];
    const isGone = change.op === "delete" || (call.seal?.below !== undefined && (root !== path || !before));
    if (stamp || isGone) return isSame(before, stamp) ? [] : { path, before, left: stamp ?? null, call, change };
    const now = reachableEntry(path);
    const left = now && result.isCallsWork(path, now, change) ? stampOf(now) : UNSEEN;
    return { path, before, left: now || !call.seal ? left : null, call, change, isGuessed: true };
  });
}
