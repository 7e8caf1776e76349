import {
  closeSync,
  constants,
  copyFileSync,
  fstatSync,
  lutimesSync,
  mkdirSync,
  openSync,
  readlinkSync,
  renameSync,
  rmdirSync,
  rmSync,
  type Stats,
  symlinkSync,
} from "node:fs";
import { basename, dirname } from "node:path";
import { entryAt, haveSameContent, namesIn } from "../../system/entries.ts";
import { descriptorPath, NO_FOLLOW, type PinnedFolder, withPinnedFolder } from "../../system/pinned.ts";

/** Whether the entry at `below` (empty, or `/a/b`) may be written or deleted. `exists` is of the receiving side. */
export type Leave = (op: "write" | "delete", below: string, isFolder: boolean, exists: boolean) => boolean;

/**
 * Makes `to` like `from`, which has the same last name and may be absent, as far as `may` allows. It follows no link
 * on either side, because a confined process can still be at work in one of them.
 */
export function mirror(from: string | undefined, to: string, may: Leave): void {
  const isThere = from !== undefined && entryAt(from) !== undefined;
  if (!isThere && !entryAt(to)) return;
  const within = (source: PinnedFolder | undefined): void =>
    withPinnedFolder(dirname(to), (target) => step(source, target, basename(to), "", may), { create: true });
  if (isThere) withPinnedFolder(dirname(from), within);
  else within(undefined);
}

function step(source: PinnedFolder | undefined, target: PinnedFolder, name: string, below: string, may: Leave): void {
  const wanted = source && entryAt(source.at(name));
  let present = entryAt(target.at(name));
  if (present && wanted?.isDirectory() !== present.isDirectory()) {
    if (!remove(target, name, present, below, may)) return;
    present = undefined;
  }
  if (!source || !wanted) return;

  if (wanted.isDirectory()) {
    if (!present && !may("write", below, true, false)) return;
    if (!present) mkdirSync(target.at(name), (wanted.mode & 0o777) | 0o700);
    source.enter(name).closeAfter((from) =>
      target.enter(name).closeAfter((to) => {
        for (const inner of new Set([...namesIn(from.here), ...namesIn(to.here)])) {
          step(from, to, inner, `${below}/${inner}`, may);
        }
      }),
    );
  } else if (wanted.isFile() || wanted.isSymbolicLink()) {
    const isSame = present?.mode === wanted.mode && haveSameContent(source.at(name), wanted, target.at(name), present);
    if (!isSame && may("write", below, false, present !== undefined)) replace(source.at(name), wanted, target, name);
  }
}

/** Says whether the entry is gone. */
function remove(folder: PinnedFolder, name: string, stats: Stats, below: string, may: Leave): boolean {
  if (!may("delete", below, stats.isDirectory(), true)) return false;
  if (!stats.isDirectory()) {
    rmSync(folder.at(name));
    return true;
  }
  const isEmptied = folder.enter(name).closeAfter((inner) => {
    for (const each of namesIn(inner.here)) step(undefined, inner, each, `${below}/${each}`, may);
    return namesIn(inner.here).length === 0;
  });
  if (isEmptied) rmdirSync(folder.at(name));
  return isEmptied;
}

function replace(source: string, stats: Stats, folder: PinnedFolder, name: string): void {
  const draft = folder.at(`.ambit-${process.pid}-${stats.ino}`);
  if (stats.isSymbolicLink()) symlinkSync(readlinkSync(source), draft);
  else {
    const descriptor = openSync(source, constants.O_RDONLY | constants.O_NONBLOCK | NO_FOLLOW);
    try {
      if (!fstatSync(descriptor).isFile()) return;
      copyFileSync(descriptorPath(descriptor), draft, constants.COPYFILE_EXCL | constants.COPYFILE_FICLONE);
    } finally {
      closeSync(descriptor);
    }
    lutimesSync(draft, stats.atime, stats.mtime);
  }
  renameSync(draft, folder.at(name));
}
