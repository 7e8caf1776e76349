import { chmodSync, cpSync, linkSync, lutimesSync, renameSync, type Stats, unlinkSync } from "node:fs";
import { dirname } from "node:path";
import { codeOf } from "../model/errors.ts";
import { entryAt, removeTree, visitTree } from "../system/entries.ts";
import { withPinned, withPinnedFolder } from "../system/pinned.ts";
import type { Change } from "./changes.ts";
import { OverlayFiles } from "./overlay.ts";

/**
 * One change to the real tree. A step acts only while the entry is as it was when the stage was checked. So it can be
 * repeated after a crash, and a save that slips in counts as having come after the run.
 */
export interface Step {
  readonly kind: Change["kind"];
  readonly path: string;
  /** The entry that the step expects; none where it creates one. */
  readonly expected?: string;
  readonly staged?: string;
  /** The new mode or modification time. */
  readonly value?: number;
  /** On a folder that goes away: nothing in it may have changed after this time. */
  readonly quietSince?: number;
}

/**
 * New content comes first, so that git's objects precede its refs, and nothing is deleted before its copy is there.
 * Times come late, as setting one changes every name of a hard-linked file.
 */
const rankOf = (change: Change): number =>
  change.kind === "put" ? (change.was ? 1 : 0) : { delete: 2, touch: 3, mode: 4 }[change.kind];

export function stepsFor(changes: readonly Change[], quietSince: (path: string) => number | undefined): Step[] {
  return changes
    .toSorted((a, b) => rankOf(a) - rankOf(b))
    .map((change) => {
      const step = { kind: change.kind, path: change.path, expected: identityOf(change.was) };
      if (change.kind === "mode") return { ...step, value: change.now.mode };
      if (change.kind === "touch") return { ...step, value: change.now.mtimeMs };
      const staged = change.kind === "put" ? change.staged : undefined;
      return { ...step, staged, quietSince: change.was?.isDirectory() ? quietSince(change.path) : undefined };
    });
}

/** An entry of a tree that changed after `time`: a file if there is one, as that says more than its folder. */
export function changedSince(root: string, time: number, timeOf = (stats: Stats) => stats.ctimeMs): string | undefined {
  const found: { file?: string; folder?: string } = {};
  visitTree(root, (path, stats) => {
    if (timeOf(stats) > time) found[stats.isDirectory() ? "folder" : "file"] ??= path;
    return found.file === undefined;
  });
  return found.file ?? found.folder;
}

/** An earlier step on another name of a hard-linked file moves its change time. */
function timeDespiteSteps(stats: Stats): number {
  return stats.isFile() && stats.nlink > 1 ? Math.min(stats.mtimeMs, stats.ctimeMs) : stats.ctimeMs;
}

/** It leaves out the change time, which a rename alters. */
function identityOf(stats: Stats | undefined): string | undefined {
  return stats && (stats.isDirectory() ? `${stats.ino}` : `${stats.ino} ${stats.size} ${stats.mtimeMs}`);
}

export class StepTaker {
  readonly #overlay = new OverlayFiles();
  readonly #spareName: string;
  readonly #bin: string;
  #binned = 0;

  constructor(stageId: string, stageFolder: string) {
    this.#spareName = `.ambit-${stageId}`;
    this.#bin = `${stageFolder}/removed-${process.pid}`;
  }

  /** False if the entry is not the expected one: the step was taken before, or somebody else was faster. */
  take(step: Step): boolean {
    return withPinned(step.path, (entry) => {
      const parent = dirname(entry);
      const attempt = (): boolean => this.#act(step, entry, `${parent}/${this.#spareName}`);
      try {
        return attempt();
      } catch (error) {
        if (codeOf(error) !== "EACCES") throw error;
        const staged = step.staged ? [dirname(step.staged)] : [];
        return withOwnerAccess([`${parent}/.`, ...staged], () => this.#actOnClosedFolder(step, entry, attempt));
      }
    });
  }

  /** Clears away the copy that a step across file systems leaves if it is killed. */
  tidyAfter(step: Step): void {
    const spare = `${dirname(step.path)}/${this.#spareName}`;
    if (entryAt(spare)) withPinned(spare, removeTree);
  }

  /** Moving a folder needs leave to write to the folder itself. */
  #actOnClosedFolder(step: Step, entry: string, attempt: () => boolean): boolean {
    const incoming = step.staged ? entryAt(step.staged) : undefined;
    if (step.staged && incoming?.isDirectory()) chmodSync(step.staged, incoming.mode | 0o700);
    if (entryAt(entry)?.isDirectory()) setMode(step.path, 0o700);
    const isDone = attempt();
    if (isDone && incoming?.isDirectory()) setMode(step.path, incoming.mode);
    return isDone;
  }

  #act(step: Step, entry: string, spare: string): boolean {
    if (identityOf(entryAt(entry)) !== step.expected) return false;
    if (step.quietSince !== undefined && changedSince(entry, step.quietSince, timeDespiteSteps)) return false;
    if (step.kind === "mode") setMode(step.path, step.value ?? 0);
    else if (step.kind === "touch") lutimesSync(entry, Date.now() / 1000, (step.value ?? 0) / 1000);
    else return step.staged ? this.#put(step, step.staged, entry, spare) : this.#remove(step, entry, spare);
    return true;
  }

  #remove(step: Step, entry: string, spare: string): boolean {
    const takeTo = (place: string): boolean => {
      renameSync(entry, place);
      if (identityOf(entryAt(place)) === step.expected) return true;
      renameSync(place, entry);
      return false;
    };
    return acrossDevices(
      () => takeTo(`${this.#bin}-${this.#binned++}`),
      spare,
      () => takeTo(spare),
    );
  }

  #put(step: Step, staged: string, entry: string, spare: string): boolean {
    const incoming = entryAt(staged);
    if (!incoming) return false;
    if (!incoming.isSymbolicLink() && (incoming.mode & 0o600) === 0o600) this.#overlay.unmark(staged);
    const putFrom = (source: string): boolean =>
      step.expected ? this.#replace(source, entry, step.expected) : create(source, entry, incoming);
    return acrossDevices(
      () => putFrom(staged),
      spare,
      () => {
        copyTree(staged, spare);
        return putFrom(spare);
      },
    );
  }

  /** An exchange shows what was displaced, so even a save in the last instant is put back. */
  #replace(source: string, entry: string, expected: string): boolean {
    try {
      this.#overlay.swap(source, entry);
    } catch (error) {
      if (codeOf(error) !== "EINVAL") throw error;
      // This file system cannot exchange.
      if (entryAt(entry)?.isDirectory() || entryAt(source)?.isDirectory()) removeTree(entry);
      renameSync(source, entry);
      return true;
    }
    if (identityOf(entryAt(source)) === expected) return true;
    this.#overlay.swap(source, entry);
    return false;
  }
}

/** Unlike a rename, a link fails where a file has just appeared. */
function create(source: string, entry: string, incoming: Stats): boolean {
  try {
    if (incoming.isFile() && tryLink(source, entry)) unlinkSync(source);
    else renameSync(source, entry);
    return true;
  } catch (error) {
    if (codeOf(error) === "EEXIST" || codeOf(error) === "ENOTEMPTY") return false;
    throw error;
  }
}

function tryLink(source: string, entry: string): boolean {
  try {
    linkSync(source, entry);
    return true;
  } catch (error) {
    if (codeOf(error) === "EPERM" || codeOf(error) === "ENOTSUP") return false;
    throw error;
  }
}

/** Where the stage and the project are on different file systems, a step goes by a spare name beside its target. */
function acrossDevices(direct: () => boolean, spare: string, bySpare: () => boolean): boolean {
  try {
    return direct();
  } catch (error) {
    if (codeOf(error) !== "EXDEV") throw error;
  }
  try {
    return bySpare();
  } finally {
    removeTree(spare);
  }
}

/** `cpSync` itself keeps times only to the millisecond and not for links, and from Node 22 on not a folder's mode. */
function copyTree(from: string, to: string): void {
  cpSync(from, to, { recursive: true, verbatimSymlinks: true });
  const copies: [path: string, original: Stats][] = [];
  visitTree(from, (path, stats) => copies.push([to + path.slice(from.length), stats]));
  for (const [path, original] of copies.reverse()) {
    lutimesSync(path, original.atimeMs / 1000, original.mtimeMs / 1000);
    if (original.isDirectory()) chmodSync(path, original.mode);
  }
}

function setMode(folder: string, mode: number): void {
  withPinnedFolder(folder, (pinned) => chmodSync(pinned.here, mode));
}

/** A command may have opened a read-only folder, changed it and closed it again. */
function withOwnerAccess<T>(folders: readonly string[], work: () => T): T {
  const modes = folders.map((folder) => ({ folder, mode: entryAt(folder)?.mode ?? 0o700 }));
  for (const { folder, mode } of modes) chmodSync(folder, mode | 0o700);
  try {
    return work();
  } finally {
    for (const { folder, mode } of modes) chmodSync(folder, mode);
  }
}
