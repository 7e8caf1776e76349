import { rmSync } from "node:fs";
import { join } from "node:path";
import { newRecordId } from "../../audit/record-id.ts";
import { entryAt, pathsIn } from "../../system/entries.ts";
import { readStored, writeStored } from "../../system/json-file.ts";
import { tryLock } from "../../system/lock.ts";
import { GitIndex, indexesOver } from "./git-index.ts";
import { unlessUnreachable } from "./host-disk.ts";

const FORMAT = 2;

interface Marks {
  readonly worktree: string;
  readonly file: string;
  readonly names: readonly string[];
}

const notesFolder = (stateFolder: string): string => join(stateFolder, "sandbox/marked");

/**
 * Marks hidden files in the real index, for a command that has no overlay to show it another. Gives the function
 * that takes the marks out. They are noted first, under a lock that a killed process loses.
 */
export function markInPlace(hidden: readonly string[], stateFolder: string): () => void {
  const notes = indexesOver(hidden).flatMap(({ index, names: all }) => {
    const names = index.unmarked(all);
    if (names.length === 0) return [];
    const note = join(notesFolder(stateFolder), `${newRecordId()}.json`);
    const unlock = tryLock(`${note}.lock`);
    writeStored(note, FORMAT, { worktree: index.worktree, file: index.file, names });
    // Another git may hold the index's lock. Without the marks git refuses to add the files, which loses nothing.
    unlessUnreachable(() => index.mark(names));
    return { note, unlock };
  });
  return () => {
    for (const { note, unlock } of notes.splice(0)) {
      takeOut(note);
      unlock?.();
    }
  };
}

/** Takes out the marks that a killed process left, or that could not be taken out at the time. */
export function sweepMarks(stateFolder: string): void {
  for (const note of pathsIn(notesFolder(stateFolder), ".json")) {
    const unlock = tryLock(`${note}.lock`);
    if (unlock) takeOut(note);
    unlock?.();
  }
}

/** The note stays if git fails. */
function takeOut(note: string): void {
  unlessUnreachable(() => {
    const marks = readStored<Marks>(note, FORMAT);
    if (marks && entryAt(marks.file)?.isFile()) new GitIndex(marks.worktree, marks.file).unmark(marks.names);
    for (const path of [note, `${note}.lock`]) rmSync(path, { force: true });
  });
}
