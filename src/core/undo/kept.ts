import type { Stats } from "node:fs";
import { codeOf } from "../model/errors.ts";
import { contentOfFile, readLink } from "../os/entries.ts";
import { hasPendingJournal, isDatabase } from "./database.ts";
import type { Found } from "./survey.ts";

/** The metadata that tells one version of an entry from the next. It survives a rename, and undo restores it. */
export interface Stamp {
  readonly kind: "file" | "link" | "folder" | "other";
  readonly mode: number;
  readonly size: number;
  readonly modified: number;
}

/** Small content is inline in the journal, as base64. The rest is an object, or the part of one from `offset` on. */
export type Content = { readonly inline: string } | { readonly object: string; readonly offset?: number };

/** An entry as a call left it. Its content is kept only to be shown, and only where that is cheap. */
export interface Left extends Stamp {
  readonly content?: Content | undefined;
}

/** An entry as it was before a call. */
export interface Version extends Stamp {
  readonly path: string;
  readonly owner: readonly [uid: number, gid: number];
  readonly content?: Content;
  /** The target of a symlink. */
  readonly link?: string;
  /** A database that had part of its state in a journal or WAL file. */
  readonly wasLive?: true;
}

export interface KeptChange {
  readonly op: "write" | "delete";
  readonly path: string;
  /** The entry and all that is kept below it, parents first. Empty where the call creates the entry. */
  readonly before: readonly Version[];
  /** The checksum of the text that the call said it would write. */
  readonly promised?: string;
  /** That of a second text, where hosts differ. */
  readonly orPromised?: string | undefined;
  /** The checksum leaves out carriage returns and a byte order mark. */
  readonly hasAnyLineEnds?: true;
  /** That text, kept as the content of a `Left` is. */
  readonly result?: { readonly size: number; readonly content: Content } | undefined;
  /** A missing folder above a file that the call writes. */
  readonly isParent?: true;
  /** Somebody else may have made it: it came during a long, unsupervised command, or is an edit that did not fit. */
  readonly isUnsure?: boolean | undefined;
  /** On a delete that is a move: the new path. */
  readonly movedTo?: string;
}

export interface CallLabel {
  readonly id: string;
  readonly agent: string;
  readonly session: string;
  readonly summary: string;
  /** On an undo: the call or session that it takes back, and the calls of that session that it takes back whole. */
  readonly undoes?: string;
  readonly calls?: readonly string[] | undefined;
  /** A snapshot of a run that has not been seen to end. Anyone may have changed its files since. */
  readonly unfinished?: boolean;
  /** The snapshot of a job that has ended. What was overwritten meanwhile may be a person's work. */
  readonly besideOthers?: boolean;
}

export interface KeptCall extends CallLabel {
  /** Wall-clock time, for display. It may jump, so nothing is ordered or aged by it. */
  readonly time: number;
  /** The same moment, as a file timestamp. */
  readonly fileTime?: number;
  readonly project: string;
  readonly changes: readonly KeptChange[];
  /** Missing where nobody saw the call end, as after a hook. */
  readonly seal?: Seal;
}

/** The state in which a call left its files. */
export interface Seal {
  readonly time: number;
  /** For each change, in order; `null` where nothing was there. */
  readonly left: readonly (Left | null)[];
  /** By path, the stamps inside folders that the call changed as a whole. Without this, only timestamps can tell. */
  readonly below?: Readonly<Record<string, Stamp>>;
}

/** Setting a file's time keeps microseconds at best. */
const PRECISION_MS = 0.005;
/** The size of a SQLite database is a multiple of this. */
const DATABASE_PAGE = 512;

export function stampOf(stats: Stats): Stamp {
  const kind = stats.isFile() ? "file" : stats.isDirectory() ? "folder" : stats.isSymbolicLink() ? "link" : "other";
  return { kind, mode: stats.mode & 0o7777, size: stats.size, modified: stats.mtimeMs };
}

/** The ids of the calls that an undo took back. Without a seal it was cut short, and they are still to be undone. */
export function undoneBy({ undoes, calls, seal }: KeptCall): readonly string[] {
  return undoes && seal ? (calls ?? [undoes]) : [];
}

/** A call with only some of its changes. */
export function withChanges(call: KeptCall, isWanted: (change: KeptChange) => boolean): KeptCall {
  const wanted = call.changes.map(isWanted);
  const some = <T>(all: readonly T[]): T[] => all.filter((_each, index) => wanted[index]);
  return { ...call, changes: some(call.changes), seal: call.seal && { ...call.seal, left: some(call.seal.left) } };
}

export function versionOf({ path, stats }: Found, contentOf: (path: string, stats: Stats) => Content): Version {
  const version = { path, ...stampOf(stats), owner: [stats.uid, stats.gid] as const };
  if (!stats.isFile()) return stats.isSymbolicLink() ? { ...version, link: readLink(path) } : version;
  const wasLive = stats.size % DATABASE_PAGE === 0 && hasPendingJournal(path) && isDatabase(path);
  return { ...version, content: contentOf(path, stats), ...(wasLive && { wasLive }) };
}

export function inlineContentOf(path: string, size: number): Content {
  return { inline: contentOfFile(path, size).toString("base64") };
}

/** Passes over an entry that has vanished since it was found. Any other failure, such as a full disk, is thrown. */
export function versionsOf(found: readonly Found[], contentOf: (path: string, stats: Stats) => Content): Version[] {
  return found.flatMap((entry) => {
    try {
      return versionOf(entry, contentOf);
    } catch (error) {
      if (codeOf(error) === "ENOENT") return [];
      throw error;
    }
  });
}

/** Folders are compared by what is in them, so their own size and time do not count. */
export function isSameStamp(a: Stamp, b: Stamp): boolean {
  if (a.kind !== b.kind || a.mode !== b.mode) return false;
  return a.kind === "folder" || (a.size === b.size && Math.abs(a.modified - b.modified) < PRECISION_MS);
}

/** FNV-1a. It tells accidents apart, not attacks, and spares a hook the loading of `node:crypto`. */
export function checksum(text: string): string {
  let sum = 0x811c9dc5;
  for (let index = 0; index < text.length; index++) sum = Math.imul(sum ^ text.charCodeAt(index), 0x01000193);
  return `${text.length.toString(36)}-${(sum >>> 0).toString(36)}`;
}
