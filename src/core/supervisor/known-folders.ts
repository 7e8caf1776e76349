import { constants } from "node:fs";
import { descriptorPath } from "../os/pinned.ts";
import type { Caller } from "./caller.ts";
import { AT_FDCWD, close, inodeAt, O_PATH, openat2, readLink, statsAt } from "./kernel/libc.ts";
import type { Entry, LastName } from "./lookup.ts";
import type { MountTable } from "./mount-table.ts";
import type { PathArgument, Target } from "./stopped-call.ts";

const MOST_FOLDERS = 256;
/** An open file descriptor keeps its file system from being unmounted. */
const HELD_MS = 1000;
/** How long a cached folder is assumed not to have been renamed from outside. */
const TRUSTED_MS = 10;
/** With `..`, without a last name of its own, or with one that may be too long, a path needs the whole look-up. */
const UNUSUAL = /(^|\/)\.\.(\/|$)|(^|\/)\.?$|[^/]{64}$/;

/** A caller's path, relative to its folder in `/proc`. */
export function pathBelowProc(folder: number, text: string): string {
  return (text[0] === "/" ? "root" : folder === AT_FDCWD ? "cwd/" : `fd/${folder}/`) + text;
}

/**
 * A cache for path look-ups, since a program changes many entries in one folder. One `statx` identifies the folder that
 * a path's entry lies in, and a file descriptor of the real folder is already open here.
 */
export class KnownFolders {
  readonly #mounts: MountTable;
  /** By mount and inode. */
  readonly #folders = new Map<string, { readonly descriptor: number; readonly path: string; checked: number }>();
  #timer: NodeJS.Timeout | undefined;

  constructor(mounts: MountTable) {
    this.#mounts = mounts;
  }

  /** `undefined` where the whole look-up is needed. */
  find(caller: Caller, { folder, text }: PathArgument, last: LastName): Target | undefined {
    if (text === undefined || UNUSUAL.test(text)) return undefined;
    const slash = text.lastIndexOf("/") + 1;
    const seen = caller.peek(pathBelowProc(folder, text.slice(0, slash)));
    const [tree, known] = [
      seen && this.#mounts.withId(seen.mount),
      seen && this.#folders.get(`${seen.mount} ${seen.number}`),
    ];
    // An absolute symlink leads out of the sandbox's mounts here, and one through `/proc` to another command's.
    if (!seen || !known || !tree?.isWritable || tree.command !== caller.thread.command) return undefined;
    if (performance.now() - known.checked > TRUSTED_MS) {
      if (readLink(AT_FDCWD, descriptorPath(known.descriptor)) !== known.path) return undefined;
      known.checked = performance.now();
    }

    const name = text.slice(slash);
    const stats = statsAt(known.descriptor, name);
    if (last === "follow" && stats?.isSymbolicLink()) return undefined;
    const inode = stats && { ...seen, type: stats.mode & constants.S_IFMT, links: stats.nlink };
    const found = { at: known.descriptor, name, inode, asFolder: false };
    const pinned = `${descriptorPath(known.descriptor)}/${name}`;
    return {
      path: `${known.path}/${name}`,
      folder: known.descriptor,
      name,
      pinned,
      stats,
      found,
      command: tree.command,
    };
  }

  /** Caches the folder that a full look-up found. */
  add({ found, folder, path }: Entry): void {
    const seen = found.name === "" ? undefined : inodeAt(found.at, "");
    if (!seen || !this.#mounts.withId(seen.mount)) return;
    const [key, descriptor] = [`${seen.mount} ${seen.number}`, openat2(folder, ".", O_PATH)];
    if (descriptor < 0) return;
    this.#drop(key);
    if (this.#folders.size >= MOST_FOLDERS) this.#drop(this.#folders.keys().next().value as string);
    this.#folders.set(key, { descriptor, path: path.slice(0, path.lastIndexOf("/")), checked: performance.now() });
    this.#timer ??= setTimeout(() => this.clear(), HELD_MS);
  }

  /** A folder has been deleted, and another may take its path. */
  forget(path: string): void {
    for (const [key, folder] of this.#folders) if (folder.path === path) this.#drop(key);
  }

  /** Call this when a folder is renamed or made unsearchable, as the cached paths below it are then stale. */
  clear(): void {
    clearTimeout(this.#timer);
    this.#timer = undefined;
    for (const key of this.#folders.keys()) this.#drop(key);
  }

  #drop(key: string): void {
    const folder = this.#folders.get(key);
    // The system call in hand may still act on it, and its number must not come to mean another folder.
    if (folder && this.#folders.delete(key)) setImmediate(close, folder.descriptor);
  }
}
