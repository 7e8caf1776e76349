import { readFileSync } from "node:fs";
import { usualHookFolderOf, withHooksPath } from "../git/hooks.ts";
import { AmbitError } from "../model/errors.ts";
import { digestOf, entryAt, readLink, walkEveryEntry } from "../os/entries.ts";
import { onDisk } from "../os/file-name.ts";
import { stampOf } from "../undo/kept.ts";
import { draftVersion, type HeldChange } from "./store.ts";

const LARGEST_READ = 1 << 20;

/** The files and links that a new `core.hooksPath` would let git run. Husky's hooks lie one level further down. */
export function hookFilesIn(folder: string | undefined): string[] {
  if (!folder) return [];
  const files: string[] = [];
  walkEveryEntry(folder, (path, stats) =>
    stats.isDirectory() ? path === folder || usualHookFolderOf(path) !== undefined : files.push(path),
  );
  return files.sort();
}

export function digestOfHooks(folder: string | undefined): string {
  const contentOf = (path: string): string | Buffer => {
    const stats = entryAt(path);
    if (stats?.isSymbolicLink()) return readLink(path);
    return stats?.isFile() && stats.size <= LARGEST_READ ? readFileSync(onDisk(path)) : `${stats?.ctimeMs}`;
  };
  return digestOf(hookFilesIn(folder).flatMap((path) => [path, digestOf([contentOf(path)])]));
}

/** A held `core.hooksPath` goes into the config as it is now, since git's daily work changes that file too. */
export function onCurrentConfig(change: HeldChange): HeldChange {
  const stats = change.hooksPath && entryAt(change.path);
  if (!change.hooksPath || !stats?.isFile()) return change;
  const content = withHooksPath(readFileSync(onDisk(change.path)), change.hooksPath.value);
  return {
    ...change,
    version: draftVersion(change.path, content.toString("base64"), stats.mode & 0o777),
    expected: stampOf(stats),
  };
}

/** A yes turns on the hooks that were there when the question came up, and no others. */
export function refuseChangedHooks(changes: readonly HeldChange[]): void {
  for (const { hooksPath } of changes) {
    if (hooksPath && digestOfHooks(hooksPath.folder) !== hooksPath.digest)
      throw new AmbitError(
        `The hooks in ${hooksPath.folder} have changed since the command ran, so nothing was applied. Reject it and run the command again.`,
      );
  }
}
