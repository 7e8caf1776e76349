import {
  chmodSync,
  closeSync,
  constants,
  type Dirent,
  existsSync,
  lstatSync,
  openSync,
  readdirSync,
  readlinkSync,
  readSync,
  rmdirSync,
  type Stats,
  statSync,
  unlinkSync,
} from "node:fs";
import { dirname, join } from "node:path";
import { AmbitError, codeOf, unlessThrown } from "../model/errors.ts";
import { shorten } from "../model/text.ts";
import { decodeName, onDisk } from "./file-name.ts";
import { privateFolder } from "./places.ts";

export const CHUNK = 1 << 18;
/** What Node puts in place of bytes that are not UTF-8. Only where it shows is a name read again, as bytes. */
const REPLACEMENT = "\ufffd";

/** The entry itself, not what it links to; `undefined` if there is none. */
export function entryAt(path: string): Stats | undefined {
  try {
    return lstatSync(onDisk(path), { throwIfNoEntry: false });
  } catch (error) {
    if (codeOf(error) === "ENOTDIR" || codeOf(error) === "ELOOP") return undefined;
    throw error;
  }
}

/** Like `entryAt`, but it never throws: what cannot be reached counts as absent. */
export function reachableEntry(path: string): Stats | undefined {
  return unlessThrown(() => entryAt(path));
}

/** Like `reachableEntry`, but it follows a final link. */
export function reachableTarget(path: string): Stats | undefined {
  return unlessThrown(() => statSync(onDisk(path), { throwIfNoEntry: false }));
}

/** Like `entryAt`, for a path that is being decided: an error becomes a refusal. */
export function visibleEntry(path: string): Stats | undefined {
  try {
    return entryAt(path);
  } catch (error) {
    const code = codeOf(error);
    // What another user's folder hides stays hidden. The owner of a folder can open it again, links and all.
    if (code === "EACCES" && visibleEntry(dirname(path))?.uid !== process.getuid?.()) return undefined;
    if (code === "EACCES") throw unresolvable(path, "its folder cannot be searched. Run chmod u+x on the folder first");
    throw unresolvable(
      path,
      code === "ENAMETOOLONG" ? "it is longer than the system allows" : "it is not a valid path",
    );
  }
}

export function unresolvable(path: string, why: string): AmbitError {
  return new AmbitError(`The path ${shorten(path, 200)} cannot be decided: ${why}.`);
}

export function namesIn(folder: string): string[] {
  const names = readdirSync(onDisk(folder));
  return names.some((name) => name.includes(REPLACEMENT))
    ? readdirSync(onDisk(folder), "buffer").map(decodeName)
    : names;
}

export type Listed = Pick<Dirent, "name" | "isFile" | "isDirectory" | "isSymbolicLink" | "isSocket" | "isFIFO">;

/** The names in a folder, with their kinds. */
export function entriesIn(folder: string): Listed[] {
  const entries = readdirSync(onDisk(folder), { withFileTypes: true });
  if (!entries.some(({ name }) => name.includes(REPLACEMENT))) return entries;
  return readdirSync(onDisk(folder), { withFileTypes: true, encoding: "buffer" }).map((entry) =>
    Object.assign(entry, { name: decodeName(Buffer.from(entry.name)) }),
  );
}

export function readLink(path: string): string {
  const text = readlinkSync(onDisk(path));
  return text.includes(REPLACEMENT) ? decodeName(readlinkSync(onDisk(path), "buffer")) : text;
}

/** The paths in one of Ambit's own folders, which may not have been made yet. */
export function pathsIn(folder: string, ending = ""): string[] {
  const names = existsSync(folder) ? readdirSync(folder) : [];
  return names.filter((name) => name.endsWith(ending)).map((name) => join(folder, name));
}

/** Those of `pathsIn` that have not been written for longer than `lifeMs`. */
export function expiredIn(folder: string, lifeMs: number): string[] {
  return pathsIn(folder).filter((path) => Date.now() - (entryAt(path)?.mtimeMs ?? Infinity) > lifeMs);
}

/** Visits an entry and all below it, parents first, without following links. `false` skips what is below. */
export function walkEveryEntry(path: string, visit: (path: string, stats: Stats) => unknown): void {
  const stats = entryAt(path);
  if (!stats || visit(path, stats) === false || !stats.isDirectory()) return;
  for (const name of namesIn(path)) walkEveryEntry(`${path}/${name}`, visit);
}

/** Opens or makes one of Ambit's own files, and its folder if that is missing. */
export function openPrivate(path: string, flags: string | number): number {
  try {
    return openSync(path, flags, 0o600);
  } catch (error) {
    if (codeOf(error) !== "ENOENT") throw error;
    privateFolder(dirname(path));
    return openSync(path, flags, 0o600);
  }
}

/** It neither follows a final link nor waits on a pipe. The caller closes the descriptor. */
export function openToRead(path: string): number {
  return openSync(onDisk(path), constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK);
}

/** A file's content in pieces, each valid until the next is taken. */
export function* chunksOf(path: string, expectedSize: number): Generator<Buffer> {
  const descriptor = openToRead(path);
  try {
    for (const chunk = Buffer.allocUnsafe(Math.min(expectedSize + 1, CHUNK)); ; ) {
      const count = readSync(descriptor, chunk);
      if (count > 0) yield chunk.subarray(0, count);
      if (count < chunk.length) return;
    }
  } finally {
    closeSync(descriptor);
  }
}

/** A small file's whole content, read as `chunksOf` reads it. */
export function contentOfFile(path: string, expectedSize: number): Buffer {
  const pieces: Buffer[] = [];
  // Only the last piece is short, and nothing is read over it.
  for (const chunk of chunksOf(path, expectedSize))
    pieces.push(chunk.length > expectedSize || chunk.length === CHUNK ? Buffer.from(chunk) : chunk);
  return pieces.length === 1 && pieces[0] ? pieces[0] : Buffer.concat(pieces);
}

export function digestOf(chunks: Iterable<Uint8Array | string>): string {
  const hash = process.getBuiltinModule("node:crypto").createHash("sha256");
  for (const chunk of chunks) hash.update(chunk);
  return hash.digest("hex");
}

/** Whether two files hold the same bytes, or two links the same text. */
export function haveSameContent(a: string, aStats: Stats, b: string, bStats: Stats): boolean {
  if (aStats.isSymbolicLink() && bStats.isSymbolicLink()) return readLink(a) === readLink(b);
  if (!aStats.isFile() || !bStats.isFile() || aStats.size !== bStats.size) return false;
  return haveSameBytes(chunksOf(a, aStats.size), chunksOf(b, bStats.size));
}

/** Both must be cut at the same places, as `chunksOf` cuts files of one size. */
export function haveSameBytes(chunks: Iterable<Buffer>, others: Generator<Buffer>): boolean {
  try {
    for (const chunk of chunks) if (!chunk.equals(others.next().value ?? Buffer.of())) return false;
    return others.next().done === true;
  } finally {
    others.return(undefined);
  }
}

/** Removes a tree without blocking, where it can: on some disks each folder takes a millisecond. */
export function removeTreeLaterUnchecked(path: string): Promise<void> {
  const { rm } = process.getBuiltinModule("node:fs/promises");
  return rm(onDisk(path), { recursive: true, force: true }).catch(() => removeTreeUnchecked(path));
}

/** Removes a tree, even where it holds folders that are closed to their owner. */
export function removeTreeUnchecked(path: string): void {
  const stats = entryAt(path);
  try {
    if (stats?.isDirectory()) {
      if ((stats.mode & 0o700) !== 0o700 && stats.uid === process.getuid?.()) chmodSync(onDisk(path), 0o700);
      for (const name of namesIn(path)) removeTreeUnchecked(`${path}/${name}`);
      rmdirSync(onDisk(path));
    } else if (stats) unlinkSync(onDisk(path));
  } catch (error) {
    if (codeOf(error) !== "ENOENT") throw error;
  }
}
