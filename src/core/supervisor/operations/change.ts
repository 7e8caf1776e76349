import { constants, copyFileSync, lutimesSync, type Stats } from "node:fs";
import { isGitObject } from "../../git/folder.ts";
import { onDisk } from "../../os/file-name.ts";
import { keep } from "../keep.ts";
import { replaceUnchecked } from "../replace.ts";
import type { StoppedCall, Target } from "../stopped-call.ts";

export const SET_ID = 0o6000;

/** A set-id file would let code from the sandbox run with its owner's rights outside it. */
export function withoutSetId({ command, path }: Target, mode: number): number {
  if (mode & SET_ID) command.note(`Ambit left out the set-id bit of ${path}: it never leaves the sandbox.`);
  return mode & 0o7777 & ~SET_ID;
}

/** Decides a write in place and saves the old version, for the entry and its other hard links. */
export function prepareChange(call: StoppedCall, target: Target, what: "content" | "mode"): void {
  const { command, path } = target;
  const stats = target.stats as Stats;
  // Git never changes an object, so other content destroys it.
  if (what === "content" && isGitObject(path) && !command.changes.isOwn(path, stats))
    command.rules.need([{ op: "delete", target: path }]);
  const names = stats.isFile() && stats.nlink > 1 ? command.rules.namesOf(path, stats) : [path];
  for (const name of names ?? [path]) {
    if (name !== path)
      command.rules.need([
        { op: "write", target: name },
        { op: "read", target: name },
      ]);
    keep(command, name === path ? target : call.lookup.pin(target.found, name), what);
    command.changes.changed(name);
  }
  if (!names) breakLink(target, stats);
}

/** Replaces a hard link with a copy, so that a package store outside the project stays unchanged. */
function breakLink({ command, path, pinned }: Target, { atimeMs, mtimeMs }: Stats): void {
  replaceUnchecked(pinned, (copy) => {
    copyFileSync(onDisk(pinned), copy, constants.COPYFILE_EXCL | constants.COPYFILE_FICLONE);
    lutimesSync(copy, atimeMs / 1000, mtimeMs / 1000);
  });
  if (!path.includes("/node_modules/"))
    command.note(`${path} was a hard link to a file elsewhere. It is now a copy, and only that was changed.`);
}
