import { chmodSync, constants, fstatSync, type Stats } from "node:fs";
import { basename, dirname } from "node:path";
import { codeOf } from "../model/errors.ts";
import { selfAndAbove, startingFrom } from "../model/paths.ts";
import { checked, errno } from "../os/native.ts";
import { descriptorPath } from "../os/pinned.ts";
import type { Caller } from "./caller.ts";
import {
  AT_FDCWD,
  close,
  failure,
  type Inode,
  inodeAt,
  O_PATH,
  openat2,
  RESOLVE_BENEATH,
  RESOLVE_IN_ROOT,
  RESOLVE_NO_MAGICLINKS,
  RESOLVE_NO_SYMLINKS,
  readLink,
  statsAt,
} from "./kernel/libc.ts";

const { O_DIRECTORY, O_NOFOLLOW, S_IFLNK } = constants;
const [ENOENT, EACCES, ENOTDIR, MAX_LINKS] = [2, 13, 20, 40];
const OWN_LINK = /^\/proc\/(self|thread-self|\d+)\/(fd\/\d+|cwd|root)(?:\/+|$)/;

/** How a call treats a path's last component: uses the `name`, stops at a symlink (`link`), or will `follow` it. */
export type LastName = "name" | "link" | "follow";

/** Where a path leads in the sandbox's own mounts. */
export interface Found {
  /** A file descriptor of the folder, or with an empty `name` of the entry itself. */
  readonly at: number;
  readonly name: string;
  readonly inode: Inode | undefined;
  /** The path ended in a slash. */
  readonly asFolder: boolean;
  /** Why the look-up ended early, at the folder `at`. */
  readonly error?: Error;
  /** The rest of the path after such an end. */
  readonly rest?: string;
}

/** The same entry in the host's tree, with its folder pinned by a file descriptor. */
export interface Entry {
  readonly path: string;
  readonly folder: number;
  readonly name: string;
  /** A path that reaches the entry through the pinned folder. */
  readonly pinned: string;
  readonly stats: Stats | undefined;
  readonly found: Found;
}

/**
 * Resolves the paths of one stopped call as the kernel would for its caller. The supervisor is in another mount
 * namespace, so it never lets the kernel follow a symlink: `/dev/stdout` would lead to the supervisor's own.
 */
export class Lookup {
  readonly #caller: Caller;
  readonly #opened: number[] = [];
  readonly #closedFolders: [descriptor: number, mode: number][] = [];

  constructor(caller: Caller) {
    this.#caller = caller;
  }

  /** `undefined` if the caller has no such descriptor. An empty path is the descriptor itself. */
  find(folder: number, path: string, last: LastName): Found | undefined {
    let [base, rest] = path.startsWith("/") ? this.#fromRoot(path, last) : [this.#openOwn(folder), path];
    for (let links = 0; base >= 0; links++) {
      const { found, below } = this.#walk(base, rest, last);
      const isFollowed = below !== undefined || last === "follow" || (last === "link" && found.asFolder);
      if (found.inode?.type !== S_IFLNK || found.name === "" || !isFollowed) return found;
      if (links === MAX_LINKS) return { ...found, error: failure("ELOOP") };
      const text = readLink(found.at, found.name) + (below === undefined ? (found.asFolder ? "/" : "") : `/${below}`);
      [base, rest] = text.startsWith("/") ? this.#fromRoot(text, last) : [found.at, text];
    }
    return undefined;
  }

  /** For `openat2`, whose `resolve` flags the kernel applies here. It does not follow a dangling symlink. */
  findWithin(folder: number, path: string, last: LastName, resolve: number): Found {
    const isFromRoot = path.startsWith("/") && !(resolve & RESOLVE_IN_ROOT) && !(resolve & RESOLVE_BENEATH);
    const base = checked(isFromRoot ? this.keep(this.#caller.open("root")) : this.#openOwn(folder));
    const bounds = resolve | RESOLVE_NO_MAGICLINKS | (isFromRoot ? RESOLVE_IN_ROOT : 0);
    const whole = this.keep(openat2(base, path, O_PATH | (last === "link" ? O_NOFOLLOW : 0), bounds));
    if (whole >= 0 || errno() !== ENOENT) return this.#walk(checked(whole), "", last).found;
    const [above, name] = split(path);
    return this.#walk(checked(this.keep(openat2(base, above || ".", O_PATH, bounds))), name, last).found;
  }

  /** The entry's path in the sandbox, which in a mounted tree is also its real path. */
  pathOf({ at, name }: Found): string {
    const path = readLink(AT_FDCWD, descriptorPath(at));
    return name === "" ? path : startingFrom(path, name);
  }

  /** No symlink on the way is followed, so the entry is the one that its path names. */
  pin(found: Found, path: string = this.pathOf(found)): Entry {
    try {
      return this.#pin(found, path);
    } catch (error) {
      if (codeOf(error) !== "EACCES") throw error;
      this.#openFoldersAbove(path);
      return this.#pin(found, path);
    }
  }

  /** Lets the owner list and search a folder for the length of this call. */
  openUp(folder: number): void {
    const { mode, uid } = fstatSync(folder);
    if (uid !== process.getuid?.() || (mode & 0o500) === 0o500) return;
    chmodSync(descriptorPath(folder), mode | 0o500);
    this.#closedFolders.push([folder, mode]);
  }

  get hasOpenedUp(): boolean {
    return this.#closedFolders.length > 0;
  }

  /** Restores the modes that `openUp` changed. Call this before the program is answered. */
  restoreModes(): void {
    for (const [folder, mode] of this.#closedFolders.splice(0)) chmodSync(descriptorPath(folder), mode);
  }

  holdFolder(at: number, path: string): number {
    return checked(this.keep(openat2(at, path, O_PATH | O_DIRECTORY, RESOLVE_NO_SYMLINKS)));
  }

  /** Closes a descriptor with the others, once the call has been answered. */
  keep(descriptor: number): number {
    if (descriptor >= 0) this.#opened.push(descriptor);
    return descriptor;
  }

  close(): void {
    for (const descriptor of this.#opened.splice(0)) close(descriptor);
  }

  #pin(found: Found, path: string): Entry {
    const slash = path.lastIndexOf("/");
    const name = path.slice(slash + 1);
    const folder = this.holdFolder(AT_FDCWD, path.slice(0, slash) || "/");
    const pinned = `${descriptorPath(folder)}/${name}`;
    return { path, folder, name, pinned, stats: statsAt(folder, name), found };
  }

  /** A program can still use an open folder, or its working folder, after making a parent unsearchable. */
  #openFoldersAbove(path: string): void {
    for (const folder of [...selfAndAbove(dirname(path))].reverse()) this.openUp(this.holdFolder(AT_FDCWD, folder));
  }

  #openOwn(folder: number): number {
    return this.keep(this.#caller.open(folder === AT_FDCWD ? "cwd" : `fd/${folder}`));
  }

  /** The caller's own links in `/proc` resolve to its open files. Other processes' are read as plain symlinks. */
  #fromRoot(path: string, last: LastName): [base: number, rest: string] {
    const [prefix, process, link] = (path.startsWith("/proc/") && OWN_LINK.exec(path)) || [];
    const isOwn = link && (process?.endsWith("self") || Number(process) === this.#caller.innerPid);
    if (!isOwn || !prefix) return [this.keep(this.#caller.open("root")), path.replace(/^\/+/, "")];
    if (prefix.endsWith("/") || last === "follow")
      return [this.keep(this.#caller.open(link)), path.slice(prefix.length) || (prefix.endsWith("/") ? "." : "")];
    return [this.keep(this.#caller.open(dirname(link))), basename(link)];
  }

  /** Resolves up to the first symlink, and returns the rest of the path as `below`. */
  #walk(base: number, path: string, last: LastName): { found: Found; below?: string } {
    const [above, leaf] = split(path);
    const asFolder = path.endsWith("/");
    const [folders, name] = last !== "name" && /^\.\.?$/.test(leaf) ? [path, ""] : [above, leaf];
    const at = folders === "" ? base : this.keep(openat2(base, folders, O_PATH | O_DIRECTORY, RESOLVE_NO_SYMLINKS));
    if (at >= 0) {
      const inode = inodeAt(at, name);
      const error =
        inode || ![EACCES, ENOTDIR].includes(errno()) ? undefined : failure(errno() === EACCES ? "EACCES" : "ENOTDIR");
      return { found: { at, name, inode, asFolder, error } };
    }

    // A symlink or an error lies on the way, and only a walk by single components finds where.
    const [, first = "", below = ""] = /^([^/]*)\/*(.*)$/s.exec(path) ?? [];
    const found = { at: base, name: first, inode: inodeAt(base, first), asFolder };
    if (found.inode?.type === S_IFLNK) return { found, below };
    try {
      return this.#walk(this.holdFolder(base, first), below, last);
    } catch (error) {
      return { found: { ...found, error: error as Error, rest: below } };
    }
  }
}

/** A path's folders, with their last slash, and its last name. */
function split(path: string): [string, string] {
  let end = path.length;
  while (path[end - 1] === "/") end--;
  const start = path.lastIndexOf("/", end - 1) + 1;
  return [path.slice(0, start), path.slice(start, end)];
}
