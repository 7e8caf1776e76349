import { type CopyOptions, constants, lstatSync, type PathLike, type Stats } from "node:fs";
import * as plain from "node:fs/promises";
import { dirname, resolve } from "node:path";
import type { CheckedPath, Gate } from "../model/gate.ts";
import { isWithin, startingFrom } from "../model/paths.ts";
import { withPinnedUnchecked } from "../os/pinned.ts";
import { pathText } from "./arguments.ts";
import { makeFolders, missingFolders, readdir } from "./folders.ts";
import { lstat, stat } from "./metadata.ts";
import { nodeError } from "./node-errors.ts";
import { carryOut, type FileEffect, mustCover, type PermittedStep, withChecked, withCheckedFolder } from "./step.ts";
import { copyContent } from "./transfer.ts";

/** A tree is decided as one effect. Where a filter or links choose the entries, they are listed and decided together. */
export async function cp(gate: Gate, from: PathLike, to: PathLike, given?: CopyOptions): Promise<void> {
  const [path, dest, options] = [pathText(from), pathText(to), { force: true, ...given }];
  const isWhole = !options.filter && !options.dereference;
  const copies: FileEffect[] = isWhole
    ? [{ op: "copy", from: path, target: dest }]
    : await chosen(gate, path, dest, options);
  const [main, ...others] = [...copies, ...missingFolders(gate, dirname(dest))];
  if (!main || copies.length === 0) return;

  return carryOut(gate, { syscall: "cp", path, dest, effects: [main, ...others] }, async (permitted) => {
    if (isWhole) refuseImpossible(permitted, options);
    await makeFolders(permitted.permit.paths.slice(copies.length));
    for (const { from, target } of permitted.permit.paths.slice(0, copies.length)) {
      if (from === undefined) await makeFolders([{ op: "write", target }]);
      else await copyEntry(permitted, from, target, options);
    }
  });
}

async function chosen(gate: Gate, from: string, target: string, options: CopyOptions): Promise<FileEffect[]> {
  if (options.filter && !(await options.filter(from, target))) return [];
  const followLinks = options.dereference === true;
  const stats = await (followLinks ? stat : lstat)(gate, from);
  if (!stats.isDirectory()) return [{ op: "copy", from, target, walk: { followLinks } }];
  if (!options.recursive) throw needsRecursive(from);
  const below: FileEffect[][] = [];
  for (const name of (await readdir(gate, from)) as string[]) {
    below.push(await chosen(gate, inside(from, name), inside(target, name), options));
  }
  return [{ op: "write", target, folder: true }, ...below.flat()];
}

function inside(folder: string, name: string): string {
  return `${folder.replace(/\/$/, "")}/${name}`;
}

function needsRecursive(path: string): Error {
  return nodeError("ERR_FS_EISDIR", `Path is a directory: ${path} is not copied without the recursive option`);
}

function refuseImpossible({ from, target }: PermittedStep, options: CopyOptions): void {
  const source = withChecked(from, (entry) => lstatSync(entry));
  if (isWithin(target, from)) throw nodeError("ERR_FS_CP_EINVAL", `Cannot copy ${from} to itself or into itself`);
  if (source.isDirectory() && !options.recursive) throw needsRecursive(from);
}

async function copyEntry(permitted: PermittedStep, met: string, copy: string, options: CopyOptions): Promise<void> {
  // Only a look: the rules need the entry's kind.
  const source = withPinnedUnchecked(met, (entry) => lstatSync(entry));
  const isFolder = source.isDirectory();
  const [from, to] = [mustCover(permitted, "read", met, isFolder), mustCover(permitted, "write", copy, isFolder)];
  const present = withChecked(to, (entry) => lstatSync(entry, { throwIfNoEntry: false }));
  refuseClash(source, present, to);
  if (isFolder) return copyFolder(permitted, from, to, options, present ? undefined : source.mode);

  if (present && !options.force) {
    if (options.errorOnExist) throw nodeError("ERR_FS_CP_EEXIST", `Target already exists: ${to}`);
    return;
  }
  if (present) await withChecked(to, plain.unlink);
  if (source.isSymbolicLink()) {
    const text = await withChecked(from, (entry) => plain.readlink(entry));
    return withChecked(to, (entry) =>
      plain.symlink(options.verbatimSymlinks ? text : resolve(dirname(from), text), entry),
    );
  }
  await copyContent(permitted, from, to, (options.mode ?? 0) | constants.COPYFILE_EXCL);
  if (options.preserveTimestamps) await withChecked(to, (entry) => plain.lutimes(entry, source.atime, source.mtime));
}

/** `newMode` is given if the folder has to be made. It is set last, since it may forbid writing. */
async function copyFolder(
  permitted: PermittedStep,
  from: CheckedPath,
  to: CheckedPath,
  options: CopyOptions,
  newMode?: number,
): Promise<void> {
  if (newMode !== undefined) await withChecked(to, (entry) => plain.mkdir(entry, 0o700));
  for (const name of await withCheckedFolder(from, (folder) => plain.readdir(folder.here))) {
    await copyEntry(permitted, startingFrom(from, name), startingFrom(to, name), options);
  }
  if (newMode !== undefined) await withCheckedFolder(to, (folder) => plain.chmod(folder.here, newMode));
}

function refuseClash(source: Stats, present: Stats | undefined, to: string): void {
  if (source.isFIFO()) throw nodeError("ERR_FS_CP_FIFO_PIPE", `Cannot copy a FIFO pipe to ${to}`);
  if (source.isSocket()) throw nodeError("ERR_FS_CP_SOCKET", `Cannot copy a socket file to ${to}`);
  if (!present) return;
  if (present.ino === source.ino && present.dev === source.dev) {
    throw nodeError("ERR_FS_CP_EINVAL", `Cannot copy ${to} to itself`);
  }
  if (source.isDirectory() === present.isDirectory()) return;
  throw source.isDirectory()
    ? nodeError("ERR_FS_CP_DIR_TO_NON_DIR", `Cannot overwrite non-directory ${to} with a directory`)
    : nodeError("ERR_FS_CP_NON_DIR_TO_DIR", `Cannot overwrite directory ${to} with a non-directory`);
}
