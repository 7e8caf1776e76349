import { closeSync, constants, fstatSync, ftruncateSync, lstatSync, type Mode, openSync, type Stats } from "node:fs";
import { type FileHandle, open } from "node:fs/promises";
import { codeOf, unlessThrown } from "../model/errors.ts";
import type { CheckedPath } from "../model/gate.ts";
import { NO_FOLLOW, PathChanged } from "../os/pinned.ts";
import { systemError } from "./node-errors.ts";
import { mustStillBeAllowed, type PermittedStep, withChecked } from "./step.ts";

const { O_APPEND, O_CREAT, O_EXCL, O_NOCTTY, O_NOFOLLOW, O_NONBLOCK, O_RDWR, O_TRUNC, O_WRONLY } = constants;

export type Access = "read" | "write";

export interface Opening {
  readonly path: CheckedPath;
  readonly flags: number;
  readonly mode?: Mode | undefined;
  /** What the descriptor will be used for, where the flags do not say. */
  readonly access?: readonly Access[];
}

export interface OpenFile {
  readonly descriptor: number;
  /** From before the file was emptied. */
  readonly stats: Stats;
}

/** Writing comes first, being the main effect. Linux empties a file under `O_TRUNC` even if it is opened to read. */
export function accessOf(flags: number): [Access, ...Access[]] {
  if (!(flags & (O_WRONLY | O_RDWR | O_CREAT | O_TRUNC | O_APPEND))) return ["read"];
  return (flags & (O_WRONLY | O_RDWR)) === O_WRONLY ? ["write"] : ["write", "read"];
}

/** Opens the file that was decided, or nothing. The caller closes it. */
export function openDecided(permitted: PermittedStep, opening: Opening): OpenFile {
  return withChecked(opening.path, (entry) => openEntry(permitted, entry, opening));
}

/** Like `openDecided`, for a caller that needs no `stats`. A file that this very call makes needs no verifying. */
export function openToWrite(permitted: PermittedStep, opening: Opening): number {
  const { path, flags, mode } = opening;
  const isExpectedNew = permitted.permit.paths[0]?.isNew && flags & O_CREAT;
  return withChecked(path, (entry) => {
    const made = isExpectedNew ? unlessThrown(() => openSync(entry, cautious(flags) | O_EXCL, mode)) : undefined;
    return made ?? openEntry(permitted, entry, opening).descriptor;
  });
}

function openEntry(permitted: PermittedStep, entry: string, opening: Opening): OpenFile {
  let descriptor: number | undefined;
  try {
    descriptor = openSync(entry, cautious(opening.flags), opening.mode);
    const stats = verified(permitted, entry, descriptor, opening);
    if (mustEmpty(stats, opening)) ftruncateSync(descriptor);
    return { descriptor, stats };
  } catch (error) {
    if (descriptor !== undefined) closeSync(descriptor);
    throw explained(error, opening);
  }
}

export function openHandle(permitted: PermittedStep, opening: Opening): Promise<FileHandle> {
  return withChecked(opening.path, async (entry) => {
    let handle: FileHandle | undefined;
    try {
      handle = await open(entry, cautious(opening.flags), opening.mode);
      if (mustEmpty(verified(permitted, entry, handle.fd, opening), opening)) await handle.truncate();
      return handle;
    } catch (error) {
      await handle?.close();
      throw explained(error, opening);
    }
  });
}

export async function closingAfter<T>(file: OpenFile, work: (file: OpenFile) => T | Promise<T>): Promise<T> {
  try {
    return await work(file);
  } finally {
    closeSync(file.descriptor);
  }
}

/** Nothing is emptied until the file is known to be the right one, and opening a FIFO does not wait. */
function cautious(flags: number): number {
  return (flags & ~(O_TRUNC | O_NOFOLLOW)) | NO_FOLLOW | O_NONBLOCK | O_NOCTTY;
}

function mustEmpty(stats: Stats, { flags }: Opening): boolean {
  return (flags & O_TRUNC) !== 0 && stats.size > 0 && stats.isFile();
}

function explained(error: unknown, { path, flags }: Opening): unknown {
  return codeOf(error) === "ELOOP" && !(flags & O_NOFOLLOW) ? new PathChanged(path) : error;
}

function verified(permitted: PermittedStep, entry: string, descriptor: number, opening: Opening): Stats {
  const { path, flags, access = accessOf(flags) } = opening;
  const stats = fstatSync(descriptor);
  if (stats.isSymbolicLink()) throw new PathChanged(path);
  if (stats.isFIFO()) throw systemError("ENXIO", { syscall: "open", path });
  if (!stats.isFile()) return stats;

  // A hard link to another file may have been put in the decided one's place, and even taken away again.
  const named = lstatSync(entry, { throwIfNoEntry: false });
  if (named?.ino !== stats.ino) {
    if (fstatSync(descriptor).nlink > 0) throw new PathChanged(path);
  } else if (named.nlink > 1) {
    for (const op of access) mustStillBeAllowed(permitted, { op, target: path });
  }
  return stats;
}
