import { accessSync, constants, type Stats } from "node:fs";
import { dirname } from "node:path";
import type { TextEdit } from "../model/effect.ts";
import { messageOf } from "../model/errors.ts";
import { printable } from "../model/text.ts";
import { onDisk } from "../os/file-name.ts";
import { databaseOf, isDatabaseSideFile } from "./database.ts";
import { MEGABYTE, sizeOnDisk } from "./project-store.ts";
import type { UndoScope } from "./scope.ts";

export const MOST_ENTRIES = 200_000;

export interface IntendedChange {
  readonly op: "write" | "delete";
  /** A real path: a file, a tree, or nothing yet. */
  readonly path: string;
  /** The text that a write will leave, for a caller that cannot `seal`. */
  readonly content?: string;
  readonly edits?: readonly TextEdit[];
  /** On a delete that is a move: the new path. */
  readonly movedTo?: string;
  /** Only a folder's own mode changes, not what is in it. */
  readonly alone?: boolean;
}

export interface Found {
  readonly path: string;
  readonly stats: Stats;
}

/** The entries that some changes would destroy, at the time of the survey. */
export interface Survey {
  readonly time: number;
  readonly changes: readonly (IntendedChange & { readonly found: readonly Found[] })[];
  /** The reason if some entries cannot be saved, so that a person must be asked first. */
  readonly loss?: string;
}

/** Lists the entries to keep for each change. It lists no changes if they are past a limit. */
export function surveyOf(intended: readonly IntendedChange[], scope: UndoScope, mostBytes: number): Survey {
  const time = Date.now();
  let count = 0;
  let loss: string | undefined;
  const entriesOf = ({ op, path: root, alone }: IntendedChange): Found[] => {
    const found: Found[] = [];
    scope.visit(op, root, (path, stats) => {
      if (++count > MOST_ENTRIES) return false;
      const unreadable = alone && stats.isDirectory() ? undefined : whyUnreadable(path, stats);
      if (!unreadable) found.push({ path, stats });
      loss ??= unreadable;
      return !alone && !unreadable;
    });
    return found;
  };
  try {
    let changes = intended
      .filter(({ path }) => scope.has(path))
      .map((each) => Object.assign({ found: entriesOf(each) }, each));
    if (count === 0) return { time, changes };
    const all = (): Found[] => changes.flatMap(({ found }) => found);
    const passOver = (isUnkept: (entry: Found) => boolean): void => {
      changes = changes.map((change) => ({ ...change, found: change.found.filter((entry) => !isUnkept(entry)) }));
    };
    const isTooLarge = (): boolean => all().reduce((sum, entry) => sum + bytesOf(entry), 0) > mostBytes;
    if (count > MOST_ENTRIES) return { time, changes: [], loss: tooMany(largestOf(all(), () => 1)) };

    let deleted: Set<string | undefined> | undefined;
    passOver(({ path }) => {
      if (!isDatabaseSideFile(path)) return false;
      deleted ??= new Set(changes.flatMap(({ op, found }) => (op === "delete" ? found.map((each) => each.path) : [])));
      return !deleted.has(databaseOf(path));
    });
    if (!isTooLarge()) return { time, changes, loss };
    passOver(({ path, stats }) => scope.isDispensable(path, stats));
    if (!isTooLarge()) return { time, changes, loss };
    return { time, changes: [], loss: tooLarge(largestOf(all(), bytesOf), mostBytes) };
  } catch (error) {
    return { time, changes: [], loss: `This could not be undone: ${messageOf(error)}` };
  }
}

function bytesOf({ stats }: Found): number {
  return stats.isFile() ? sizeOnDisk(stats.size) : 0;
}

/** The question about a call past `mostBytes`. `largest` is the file or folder that it should name. */
export function tooLarge(largest: string, mostBytes: number): string {
  return (
    `${pastLimit(`${+(mostBytes / MEGABYTE).toFixed(2)} MB`, largest)}, ` +
    "or raise undo.maxCallMegabytes (up to a third of undo.maxMegabytes)."
  );
}

export function tooMany(largest: string): string {
  return `${pastLimit(`${MOST_ENTRIES} files`, largest)}.`;
}

function pastLimit(limit: string, largest: string): string {
  return (
    `This is more than undo keeps for one call (${limit}), so it could not be undone. ` +
    `The largest part is ${printable(largest)}. If that can be made again, name it in undo.skip`
  );
}

/** Goes down from the heaviest of some entries, for as long as one entry holds a quarter of its folder's weight. */
function largestOf(entries: readonly Found[], weigh: (entry: Found) => number): string {
  const weights = new Map(entries.map((entry) => [entry.path, weigh(entry)]));
  const weightOf = (path: string): number => weights.get(path) ?? 0;
  /** By folder; under "" for the entries whose folder is not among them. */
  const heaviest = new Map<string, string>();
  for (const path of [...weights.keys()].sort((a, b) => b.length - a.length)) {
    const folder = weights.has(dirname(path)) ? dirname(path) : "";
    if (folder) weights.set(folder, weightOf(folder) + weightOf(path));
    if (weightOf(path) >= weightOf(heaviest.get(folder) ?? "")) heaviest.set(folder, path);
  }
  for (let path = ""; ; ) {
    const inner = heaviest.get(path);
    if (!inner || inner === path || weightOf(inner) < weightOf(path) / 4) return path;
    path = inner;
  }
}

/** The question about a file or folder that cannot be read, and so cannot be kept. */
export function whyUnreadable(path: string, stats: Stats): string | undefined {
  const needed = stats.isDirectory() ? constants.R_OK | constants.X_OK : constants.R_OK;
  if (stats.isSymbolicLink() || (stats.uid === process.getuid?.() && ((stats.mode >> 6) & needed) === needed))
    return undefined;
  try {
    accessSync(onDisk(path), needed);
    return undefined;
  } catch {
    return `Ambit cannot read ${printable(path)}, so this could not be undone. Make it readable, or name it in undo.skip.`;
  }
}
