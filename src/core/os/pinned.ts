import { closeSync, constants, existsSync, lstatSync, mkdirSync, openSync } from "node:fs";
import { basename, dirname } from "node:path";
import { AmbitError, codeOf } from "../model/errors.ts";
import { startingFrom } from "../model/paths.ts";
import { readLink } from "./entries.ts";
import { onDisk } from "./file-name.ts";

const IS_LINUX = process.platform === "linux";
const O_PATH = 0o10000000;
const O_NOFOLLOW_ANY = 0x20000000;

/** Add to the flags of every `open` of a pinned entry. macOS can refuse a link anywhere in the path. */
export const NO_FOLLOW: number = process.platform === "darwin" ? O_NOFOLLOW_ANY : constants.O_NOFOLLOW;

/** Opens an entry only to hold on to it. On Linux that needs no read permission, and wakes no device. */
export const HOLD: number = IS_LINUX ? O_PATH : constants.O_RDONLY;

/** A real path no longer leads where it did when it was decided. */
export class PathChanged extends AmbitError {
  override readonly name = "PathChanged";

  constructor(path: string) {
    super(`${path} was replaced after it was checked, so it was left alone. Try again.`);
  }
}

export interface PinOptions {
  /** Makes the folders that are missing. */
  readonly create?: boolean;
}

/** A path that leads to what an open descriptor holds, whatever its name is by now. */
export function descriptorPath(descriptor: number): string {
  return `${IS_LINUX ? "/proc/self/fd" : "/dev/fd"}/${descriptor}`;
}

/**
 * A folder that is held open, so that swapping it or a folder above it for a symlink cannot redirect a step.
 *
 * It cannot stop the folder itself from being moved while it is held, and does not guard the last name of a
 * step: use calls that do not follow it (`lstat`, `unlink`, `rename`, `mkdir`, `open` with `NO_FOLLOW`).
 * Only Linux can name an entry through a descriptor. On macOS the path is checked when it is pinned and then
 * used by name, which leaves a short gap for every step but `open`.
 */
export class PinnedFolder {
  /** The real path that the folder had when it was pinned. */
  readonly path: string;
  /** Reaches the folder itself, for listing it. */
  readonly here: string;
  readonly #descriptor: number | undefined;

  private constructor(path: string, descriptor: number | undefined) {
    this.path = path;
    this.here = descriptor === undefined ? path : descriptorPath(descriptor);
    this.#descriptor = descriptor;
  }

  /** Throws `PathChanged` if any part of `realPath` is a symlink. */
  static open(realPath: string, options: PinOptions = {}): PinnedFolder {
    const direct = IS_LINUX ? PinnedFolder.#inOneStep(realPath) : undefined;
    if (direct) return direct;
    if (realPath === "/") return new PinnedFolder("/", undefined);
    return withPinnedFolderUnchecked(dirname(realPath), (parent) => parent.enter(basename(realPath), options), options);
  }

  /** The root folder as another process sees it. Linux only. */
  static rootOf(pid: number): PinnedFolder {
    return new PinnedFolder("/", openSync(`/proc/${pid}/root`, HOLD | constants.O_DIRECTORY));
  }

  /** The kernel says where a descriptor really is, which saves opening each folder on the way. */
  static #inOneStep(realPath: string): PinnedFolder | undefined {
    if (!existsSync(onDisk(`${realPath}/`))) return undefined;
    const descriptor = openSync(onDisk(realPath), HOLD | constants.O_DIRECTORY);
    let pinned: PinnedFolder | undefined;
    try {
      if (readLink(descriptorPath(descriptor)) === realPath) pinned = new PinnedFolder(realPath, descriptor);
    } finally {
      if (!pinned) closeSync(descriptor);
    }
    return pinned;
  }

  /** Reaches the entry `name` of this folder, for as long as the folder is open. Give it to Node through `onDisk`. */
  at(name: string): string {
    return startingFrom(this.here, name);
  }

  /** Pins a folder in this one. The caller closes both. */
  enter(name: string, { create = false }: PinOptions = {}): PinnedFolder {
    const [entry, path] = [onDisk(this.at(name)), startingFrom(this.path, name)];
    if (create) makeIfMissing(entry);
    if (lstatSync(entry).isSymbolicLink()) throw new PathChanged(path);
    return new PinnedFolder(path, IS_LINUX ? openSync(entry, HOLD | constants.O_DIRECTORY | NO_FOLLOW) : undefined);
  }

  close(): void {
    if (this.#descriptor !== undefined) closeSync(this.#descriptor);
  }

  /** Does `work` and closes the folder: when it returns, or when the promise that it returns has settled. */
  closeAfter<T>(work: (folder: PinnedFolder) => T): T {
    let result: T | undefined;
    try {
      result = work(this);
      return result instanceof Promise ? (result.finally(() => this.close()) as T) : result;
    } finally {
      if (!(result instanceof Promise)) this.close();
    }
  }
}

function makeIfMissing(folder: string | Buffer): void {
  try {
    mkdirSync(folder);
  } catch (error) {
    if (codeOf(error) !== "EEXIST") throw error;
  }
}

/** Holds the folder `realPath` during `work`, which may be asynchronous. */
export function withPinnedFolderUnchecked<T>(
  realPath: string,
  work: (folder: PinnedFolder) => T,
  options?: PinOptions,
): T {
  return PinnedFolder.open(realPath, options).closeAfter(work);
}

/**
 * Holds the parent of `realPath` during `work`, which is given a path to use in its place.
 *
 * @example withPinnedUnchecked(path, (entry) => unlinkSync(entry));
 */
export function withPinnedUnchecked<T>(realPath: string, work: (entry: string) => T, options?: PinOptions): T {
  return withPinnedFolderUnchecked(dirname(realPath), (parent) => work(parent.at(basename(realPath))), options);
}
