import {
  chmodSync,
  closeSync,
  fchmodSync,
  fchownSync,
  lchownSync,
  lutimesSync,
  mkdirSync,
  openSync,
  renameSync,
  rmdirSync,
  rmSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { basename, dirname } from "node:path";
import { codeOf } from "../model/errors.ts";
import { entryAt, removeTreeUnchecked } from "../os/entries.ts";
import { onDisk } from "../os/file-name.ts";
import { withPinnedFolderUnchecked, withPinnedUnchecked } from "../os/pinned.ts";
import { isRoot } from "../os/processes.ts";
import type { CallLabel, Version } from "./kept.ts";
import type { Objects } from "./objects.ts";
import type { UndoStep } from "./plan.ts";
import type { UndoStore } from "./store.ts";
import type { IntendedChange } from "./survey.ts";

/** The changes that carrying out these steps would itself make. */
export function changesOf(steps: readonly UndoStep[]): IntendedChange[] {
  const covered = new Set<string>();
  return steps.flatMap(({ action, path, version }): IntendedChange[] => {
    const alone = version?.kind === "folder" && entryAt(path)?.isDirectory();
    const isCovered = covered.has(dirname(path));
    if (!alone) covered.add(path);
    if (isCovered) return [];
    return [{ op: action === "restore" || alone || version?.kind === "file" ? "write" : "delete", path, alone }];
  });
}

/** Carries out the steps as a call of its own, which can be undone in turn. If it is cut short, run it again. */
export function restoreUnchecked(steps: readonly UndoStep[], from: Objects, store: UndoStore, label: CallLabel): void {
  for (const { version } of steps)
    if (version?.content && "object" in version.content) from.renew(version.content.object);
  store.keep(label, store.survey(changesOf(steps)));
  carryOutUnchecked(steps, from);
  store.seal(label.id);
}

/** Keeps nothing of what the steps replace. */
export function carryOutUnchecked(steps: readonly UndoStep[], from: Objects): void {
  for (const { path, version } of steps) {
    if (version)
      withPinnedUnchecked(path, (entry) => whileWritable(dirname(entry), () => putBack(version, entry, from)), {
        create: true,
      });
  }
  for (const { action, path } of steps.toReversed()) {
    if (action === "remove")
      withPinnedFolderUnchecked(dirname(path), (folder) =>
        whileWritable(folder.here, () => takeAway(folder.at(basename(path)))),
      );
  }
  // Last and deepest first, because a read-only folder could not have been filled.
  for (const { path, version } of steps.toReversed()) {
    if (version?.kind === "folder") withPinnedFolderUnchecked(path, (folder) => chmodSync(folder.here, version.mode));
  }
}

/** A file in a read-only folder can be overwritten, but not replaced or removed. */
function whileWritable(folder: string, work: () => void): void {
  const { mode } = statSync(folder);
  const isReadOnly = !(mode & 0o200);
  if (isReadOnly) chmodSync(folder, mode | 0o200);
  try {
    work();
  } finally {
    if (isReadOnly) chmodSync(folder, mode);
  }
}

/** Removes only the one entry: a folder stays if something has appeared in it. */
function takeAway(entry: string): void {
  try {
    if (entryAt(entry)?.isDirectory()) rmdirSync(onDisk(entry));
    else removeTreeUnchecked(entry);
  } catch (error) {
    if (codeOf(error) !== "ENOTEMPTY") throw error;
  }
}

function putBack(version: Version, entry: string, objects: Objects): void {
  const now = entryAt(entry);
  if (version.kind === "folder") {
    // The folder's real mode is set last.
    if (now?.isDirectory()) return void ((now.mode & 0o700) === 0o700 || chmodSync(onDisk(entry), now.mode | 0o700));
    removeTreeUnchecked(entry);
    mkdirSync(onDisk(entry), 0o700);
    if (isRoot()) lchownSync(onDisk(entry), ...version.owner);
    // If the undo is cut short, the next one would take any other mode for somebody's newer work.
    withPinnedFolderUnchecked(version.path, (folder) => chmodSync(folder.here, version.mode | 0o700));
    return;
  }
  const draft = `${dirname(entry)}/.ambit-restoring`;
  try {
    // A killed process may have left this temp file.
    rmSync(draft, { force: true });
    if (version.link === undefined) writeDraft(draft, version, objects);
    else symlinkSync(onDisk(version.link), draft);
    lutimesSync(draft, Date.now() / 1000, version.modified / 1000);
    if (now?.isDirectory()) removeTreeUnchecked(entry);
    renameSync(draft, onDisk(entry));
  } catch (error) {
    rmSync(draft, { force: true });
    throw error;
  }
}

function writeDraft(draft: string, version: Version, objects: Objects): void {
  const { mode, owner } = version;
  const descriptor = openSync(draft, "wx", 0o600);
  try {
    for (const chunk of objects.chunksOf(version)) writeFileSync(descriptor, chunk);
    if (isRoot()) fchownSync(descriptor, ...owner);
    fchmodSync(descriptor, mode);
  } finally {
    closeSync(descriptor);
  }
}
