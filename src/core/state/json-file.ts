import { existsSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { AmbitError, messageOf, unreadableFormat } from "../model/errors.ts";
import { pathsIn } from "../os/entries.ts";
import { privateFolder } from "../os/places.ts";

/** Readers see the old content or the new, never a part. */
export function replaceFile(path: string, content: string | Uint8Array): void {
  privateFolder(dirname(path));
  const draft = `${path}.${process.pid}.tmp`;
  writeFileSync(draft, content, { mode: 0o600 });
  renameSync(draft, path);
}

/** Stores one of Ambit's own files with the version of its format. */
export function writeStored(path: string, version: number, value: object): void {
  replaceFile(path, JSON.stringify({ version, ...value }));
}

/** Reads what `writeStored` wrote; `undefined` if there is no such file. */
export function readStored<T extends object>(path: string, version: number): T | undefined {
  if (!existsSync(path)) return undefined;
  let stored: T & { version: number };
  try {
    stored = JSON.parse(readFileSync(path, "utf8"));
  } catch (error) {
    throw new AmbitError(`${path} cannot be read: ${messageOf(error)}. Restore it from a backup, or remove it.`);
  }
  if (stored.version !== version) throw unreadableFormat(path, stored.version, version);
  return stored;
}

/** Reads every `.json` file of a folder that `writeStored` has filled. */
export function storedIn<T extends object>(folder: string, version: number): T[] {
  return pathsIn(folder, ".json").flatMap((path) => readStored<T>(path, version) ?? []);
}
