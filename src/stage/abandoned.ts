import { readFileSync, rmSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { codeOf } from "../model/errors.ts";
import { pathsIn, removeTree } from "../system/entries.ts";
import { FileLock, tryLock } from "../system/lock.ts";
import { findHeld } from "./held.ts";
import { isBeingApplied } from "./journal.ts";

// An open stage has a file that names its folder, and that its process keeps locked.

const openFolder = (stateFolder: string): string => join(stateFolder, "stages/open");

/** Marks a stage as in use until the function that it gives is called, or the process dies. */
export function markOpen(stateFolder: string, id: string, folder: string): () => void {
  const file = join(openFolder(stateFolder), id);
  let lock: FileLock | undefined = new FileLock(file);
  const unmark = (): void => {
    rmSync(file, { force: true });
    lock?.close();
    lock = undefined;
  };
  try {
    lock.take();
    writeFileSync(lock.descriptor, folder);
    return unmark;
  } catch (error) {
    unmark();
    throw error;
  }
}

/** Removes the stages of processes that were killed before they had applied or held them. */
export function clearAbandoned(stateFolder: string): void {
  for (const file of pathsIn(openFolder(stateFolder))) {
    const [id, folder] = [basename(file), folderNamedIn(file)];
    const release = folder && tryLock(file);
    if (!release) continue;
    try {
      if (!isBeingApplied(stateFolder, id) && !findHeld(stateFolder, id)) removeTree(folder);
      rmSync(file, { force: true });
    } finally {
      release();
    }
  }
}

/** Empty while the stage is being opened, and once it is closed. */
function folderNamedIn(file: string): string {
  try {
    return readFileSync(file, "utf8");
  } catch (error) {
    if (codeOf(error) === "ENOENT") return "";
    throw error;
  }
}
