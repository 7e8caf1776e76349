import { realpathSync, type Stats } from "node:fs";
import { dirname, resolve } from "node:path";
import { unlessThrown } from "../model/errors.ts";
import { startingFrom } from "../model/paths.ts";
import { entryAt, readLink, unresolvable, visibleEntry } from "./entries.ts";
import { decodeName, onDisk } from "./file-name.ts";

export interface Located {
  /** Absolute, with no link, `.` or `..` in it, but for a final link that was not to be followed. */
  readonly path: string;
  /** Undefined where nothing is there. */
  readonly stats: Stats | undefined;
}

export interface LocateOptions {
  /** Stops at a final symlink, as `unlink` and `rename` do. A trailing slash still follows it. */
  readonly onLink?: boolean;
  /** The text of a symlink that is not on disk yet. */
  readonly plannedLink?: (path: string) => string | undefined;
  /** Stands in for `lstat`. */
  readonly look?: (path: string) => Stats | undefined;
  readonly onHop?: (hop: Hop) => void;
}

/** One symlink on the way to a path. */
export interface Hop {
  readonly link: string;
  /** The whole path as it reads once this link is followed. */
  readonly onward: string;
}

/** As many as Linux follows. */
const MAX_LINKS = 40;
/** Bytes that are not UTF-8, or the character that Node cannot tell them from. */
const UNUSUAL = /[\p{Surrogate}\ufffd]/u;

/** Most paths are real already, or lack only a tail. Two or three system calls show it. */
function locatePlain(path: string, look = entryAt): Located | undefined {
  try {
    const stats = look(path);
    let present = path;
    if (!stats) {
      if (/\/\.{0,2}(\/|$)/.test(path)) return undefined;
      do present = present.slice(0, present.lastIndexOf("/")) || "/";
      while (!look(present));
    }
    return !stats?.isSymbolicLink() && realpathSync.native(present) === present ? { path, stats } : undefined;
  } catch {
    return undefined;
  }
}

/** Follows an absolute path as the kernel would: links before `..`. A tail that is missing is kept. */
export function locate(absolute: string, { onLink, plannedLink, look, onHop }: LocateOptions = {}): Located {
  if (absolute.length > 4096) throw unresolvable(absolute, "it is longer than the system allows");
  const isUnusual = UNUSUAL.test(absolute);
  // Escaped bytes that spell ordinary text would reach a file under a name that its rules do not match.
  if (isUnusual && decodeName(Buffer.from(onDisk(absolute))) !== absolute)
    throw unresolvable(absolute, "it is not a valid path");
  const plain = plannedLink || isUnusual ? undefined : locatePlain(absolute, look);
  if (plain) return plain;

  const pending = absolute.split("/").reverse();
  let path = "/";
  let links = 0;
  for (let name = pending.pop(); name !== undefined; name = pending.pop()) {
    if (name === "" || name === ".") continue;
    const next = name === ".." ? dirname(path) : startingFrom(path, name);
    const follows = name !== ".." && !(onLink && pending.length === 0);
    const text = follows ? (plannedLink?.(next) ?? linkText(next)) : undefined;
    if (text === undefined) {
      path = next;
      continue;
    }
    if (++links > MAX_LINKS) throw unresolvable(absolute, "its symlinks form a loop");
    if (/^\/proc\/\d+\//.test(next))
      throw unresolvable(absolute, "it leads through /proc, which differs for each process");
    if (text.startsWith("/")) path = "/";
    pending.push(...text.split("/").reverse());
    onHop?.({ link: next, onward: resolve(path, `./${pending.toReversed().join("/")}`) });
  }
  return { path, stats: visibleEntry(path) };
}

/** A sandbox that shows only a path's two ends breaks it, if it leads through further links. */
export function hopsOf(absolute: string): Hop[] {
  const hops: Hop[] = [];
  locate(absolute, { onHop: (hop) => hops.push(hop) });
  return hops;
}

export function linkText(path: string): string | undefined {
  return visibleEntry(path)?.isSymbolicLink() ? readLink(path) : undefined;
}

/** Given an escaped byte, Node opens the name with U+FFFD in its place. Where that exists, either could be meant. */
export function refuseAmbiguous(absolute: string): void {
  if (!UNUSUAL.test(absolute)) return;
  for (const { 0: name, index } of absolute.matchAll(/[^/]*\p{Surrogate}[^/]*/gu)) {
    if (visibleEntry(Buffer.from(absolute.slice(0, index) + name).toString())) {
      throw unresolvable(absolute, "it is not UTF-8, and programs could take it for another name beside it");
    }
  }
}

export function realPath(absolute: string): string {
  return locate(absolute).path;
}

/** A path that cannot be resolved is used as written. */
export function realPathOrItself(path: string): string {
  return unlessThrown(() => realPath(path)) ?? resolve(path);
}

/** The real path of a folder that may be named relative to the process's own. */
export function realFolder(path: string): string {
  return realPath(path.startsWith("/") ? path : `${process.cwd()}/${path}`);
}
