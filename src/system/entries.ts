import {
  chmodSync,
  closeSync,
  constants,
  existsSync,
  lstatSync,
  openSync,
  readdirSync,
  readlinkSync,
  readSync,
  rmSync,
  type Stats,
} from "node:fs";
import { dirname, join } from "node:path";
import { AmbitError, codeOf } from "../model/errors.ts";
import { privateFolder } from "./places.ts";

const CHUNK = 1 << 18;

/** The entry itself, not what it links to; `undefined` if there is none. */
export function entryAt(path: string): Stats | undefined {
  try {
    return lstatSync(path, { throwIfNoEntry: false });
  } catch (error) {
    if (codeOf(error) === "ENOTDIR") return undefined;
    throw error;
  }
}

/** The names in a folder. One that is not UTF-8 could not be reached by its string, so it is refused, not missed. */
export function namesIn(folder: string): string[] {
  const names = readdirSync(folder);
  const garbled = names.filter((name) => name.includes("\ufffd"));
  if (new Set(garbled).size < garbled.length || garbled.some((name) => !entryAt(`${folder}/${name}`))) {
    throw new AmbitError(`The name "${garbled[0]}" is not valid UTF-8. Rename it.`);
  }
  return names;
}

/** The paths in one of Ambit's own folders, which may not have been made yet. */
export function pathsIn(folder: string, ending = ""): string[] {
  const names = existsSync(folder) ? readdirSync(folder) : [];
  return names.filter((name) => name.endsWith(ending)).map((name) => join(folder, name));
}

/** Visits an entry and all below it, parents first, without following links. `false` skips what is below. */
export function visitTree(path: string, visit: (path: string, stats: Stats) => unknown): void {
  const stats = entryAt(path);
  if (!stats || visit(path, stats) === false || !stats.isDirectory()) return;
  for (const name of namesIn(path)) visitTree(`${path}/${name}`, visit);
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
  return openSync(path, constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK);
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

export function digestOf(chunks: Iterable<Uint8Array | string>): string {
  const hash = process.getBuiltinModule("node:crypto").createHash("sha256");
  for (const chunk of chunks) hash.update(chunk);
  return hash.digest("hex");
}

/** Whether two files hold the same bytes, or two links the same text. */
export function haveSameContent(a: string, aStats: Stats, b: string, bStats: Stats): boolean {
  if (aStats.isSymbolicLink() && bStats.isSymbolicLink()) return readlinkSync(a) === readlinkSync(b);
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

/** Removes a tree, even where it holds folders that are closed to their owner. */
export function removeTree(path: string): void {
  try {
    rmSync(path, { recursive: true, force: true });
  } catch {
    visitTree(path, (entry, stats) => stats.isDirectory() && chmodSync(entry, 0o700));
    rmSync(path, { recursive: true, force: true });
  }
}
