import { accessSync, constants, type Stats } from "node:fs";
import { LimitError, messageOf } from "../model/errors.ts";
import type { UndoScope } from "./scope.ts";
import { MEGABYTE, sizeOnDisk } from "./shelf.ts";

const MOST_ENTRIES = 200_000;

export interface IntendedChange {
  readonly op: "write" | "delete";
  /** A real path: a file, a tree, or nothing yet. */
  readonly path: string;
  /** The text that a write will leave, for a caller that cannot `seal`. */
  readonly content?: string;
  /** Only a folder's own mode changes, not what is in it. */
  readonly alone?: boolean;
}

export interface Found {
  readonly path: string;
  readonly stats: Stats;
}

/** What some changes would destroy, at the moment of looking. */
export interface Survey {
  readonly time: number;
  readonly changes: readonly (IntendedChange & { readonly found: readonly Found[] })[];
  /** A sentence if not all of it can be kept, so that a person must be asked first. */
  readonly loss?: string;
}

/** Lists the entries to keep for each change. It gives up, with no changes listed, as soon as a limit is passed. */
export function surveyOf(intended: readonly IntendedChange[], scope: UndoScope, mostBytes: number): Survey {
  const time = Date.now();
  let [bytes, count] = [0, 0];
  let loss: string | undefined;
  const entriesOf = ({ op, path: root, alone }: IntendedChange): Found[] => {
    const found: Found[] = [];
    scope.visit(op, root, (path, stats) => {
      bytes += stats.isFile() ? sizeOnDisk(stats.size) : 0;
      if (++count > MOST_ENTRIES) throw pastLimit(`${MOST_ENTRIES} files`);
      if (bytes > mostBytes) throw pastLimit(`${+(mostBytes / MEGABYTE).toFixed(2)} MB`);
      const unreadable = whyUnreadable(path, stats);
      if (!unreadable) found.push({ path, stats });
      loss ??= unreadable;
      return !alone;
    });
    return found;
  };
  try {
    const changes = intended.filter(({ path }) => scope.has(path)).map((each) => ({ ...each, found: entriesOf(each) }));
    return { time, changes, loss };
  } catch (error) {
    return { time, changes: [], loss: lossBy(error) };
  }
}

function pastLimit(limit: string): LimitError {
  return new LimitError(`This is more than undo keeps for one call (${limit}), so it could not be undone.`);
}

function whyUnreadable(path: string, stats: Stats): string | undefined {
  if (!stats.isFile() || (stats.uid === process.getuid?.() && stats.mode & 0o400)) return undefined;
  try {
    accessSync(path, constants.R_OK);
    return undefined;
  } catch (error) {
    return lossBy(error);
  }
}

function lossBy(error: unknown): string {
  return error instanceof LimitError ? error.message : `This could not be undone: ${messageOf(error)}`;
}
