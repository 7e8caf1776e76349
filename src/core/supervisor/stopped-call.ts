import { fstatSync } from "node:fs";
import { codeOf } from "../model/errors.ts";
import { checked } from "../os/native.ts";
import { Caller } from "./caller.ts";
import type { SupervisedCommand } from "./command.ts";
import { close, failure, O_CLOEXEC, umask } from "./kernel/libc.ts";
import type { Syscall } from "./kernel/listener.ts";
import { type KnownFolders, pathBelowProc } from "./known-folders.ts";
import { type Entry, type Found, type LastName, Lookup } from "./lookup.ts";
import type { MountTable } from "./mount-table.ts";

/** The kernel is to make the call, and the mounts decide. */
export const TO_KERNEL = Symbol("to kernel");

/** A call's result, unless it fails: an error with an `errno` is thrown. */
export type Answer = number | typeof TO_KERNEL;

/** A path as a system call names it. Empty text means the file descriptor itself. */
export interface PathArgument {
  readonly folder: number;
  readonly text: string | undefined;
  /** The call needs an open file, and rejects an `O_PATH` descriptor. */
  readonly mustBeOpen?: boolean;
}

/** An entry in a tree whose changes the supervisor makes. */
export interface Target extends Entry {
  readonly command: SupervisedCommand;
}

/** Thrown if a call cannot be answered yet. It is handled again, path look-up included, once `until` has settled. */
export class Postponed {
  readonly until: Promise<unknown>;

  constructor(until: Promise<unknown>) {
    this.until = until;
  }
}

/** The state that the supervisor shares between all of its commands. */
export interface Shared {
  readonly mounts: MountTable;
  readonly folders: KnownFolders;
  /** The sockets that the commands created, by identity. */
  readonly sockets: Set<string>;
  /** The command that a caller belongs to, for notes only: a command can give itself another root. */
  commandOf(caller: Caller): SupervisedCommand | undefined;
  /** Whether some command has a masked file with this last name. */
  isMaskedName(name: string): boolean;
  /** The command whose rights a caller has. `undefined` in a sandbox that a command has started itself. */
  ownerOf(caller: Caller): SupervisedCommand | undefined;
  onBound(identity: string): void;
  /** Registers a command's mounts. `undefined` for a token that is unknown or used. */
  greet(token: string, call: StoppedCall): SupervisedCommand | undefined;
}

/** One attempt at a stopped system call. */
export class StoppedCall {
  readonly syscall: Syscall;
  readonly caller: Caller;
  readonly lookup: Lookup;
  readonly shared: Shared;
  /** Until this is set, a failure only hands the call back to the kernel. */
  isClaimed = false;
  /** The entries that the call would change outside the trees that the supervisor writes. */
  readonly outside: Found[] = [];

  constructor(syscall: Syscall, shared: Shared) {
    this.syscall = syscall;
    this.caller = new Caller(syscall.thread);
    this.lookup = new Lookup(this.caller);
    this.shared = shared;
  }

  /** `undefined` where the kernel will refuse the call before it looks at a mount. */
  find({ folder, text }: PathArgument, last: LastName): Found | undefined {
    const found = text === "" ? undefined : this.lookup.find(folder, text ?? "", last);
    return last === "name" && found && !found.error && /^\.{0,2}$/.test(found.name) ? undefined : found;
  }

  /** `undefined` outside the writable trees. Inside, a failed look-up is the answer: the kernel's own could race. */
  targetOf(found: Found | undefined): Target | undefined {
    const tree = found && this.shared.mounts.treeOf(found);
    if (!found || !tree?.isWritable) {
      if (found) this.outside.push(found);
      return undefined;
    }
    this.isClaimed = true;
    if (found.error) throw found.error;
    if (!this.syscall.isWaiting) throw failure("ESRCH");
    const target = this.pinIn(tree.command, found);
    this.caller.thread.command = tree.command;
    if (!this.lookup.hasOpenedUp) this.shared.folders.add(target);
    return target;
  }

  /** A quick check: false means unknown, not missing. */
  isKnownToExist({ folder, text }: PathArgument): boolean {
    const seen = text && !text.includes("..") ? this.caller.peek(pathBelowProc(folder, text)) : undefined;
    return (
      seen !== undefined && this.shared.mounts.withId(seen.mount)?.command === (this.caller.thread.command ?? null)
    );
  }

  /** `find` and `targetOf`, by the shortest way. */
  target(path: PathArgument, last: LastName): Target | undefined {
    const known = this.shared.folders.find(this.caller, path, last);
    if (known && this.syscall.isWaiting) {
      this.isClaimed = true;
      return known;
    }
    // Most descriptors whose times or mode are set were passed in, and lie on a writable mount.
    const open = path.mustBeOpen && this.caller.peek(`fd/${path.folder}`);
    return open && !this.shared.mounts.withId(open.mount) ? undefined : this.targetOf(this.find(path, last));
  }

  pinIn(command: SupervisedCommand, found: Found): Target {
    const entry = this.lookup.pin(found);
    const other =
      found.name === "" && !entry.stats && found.inode?.links
        ? command.rules.namesOf(entry.path, fstatSync(found.at))?.[0]
        : undefined;
    // A file descriptor outlives the path by which it was opened, and its file may have another hard link.
    const { path, folder, name, pinned, stats } = other ? this.lookup.pin(found, other) : entry;
    return { path, folder, name, pinned, stats, found, command };
  }

  /** For a call that acts on an entry which must be there. */
  existing(path: PathArgument, last: LastName): Target | undefined {
    const target = this.target(path, last);
    if (target && path.mustBeOpen && !this.caller.hasOpen(path.folder)) throw failure("EBADF");
    if (target && !target.stats) throw failure("ENOENT");
    if (last !== "name" && target?.found.asFolder && !target.stats?.isDirectory()) throw failure("ENOTDIR");
    return target;
  }

  /** Like `existing`, for a change that is `moot` on a file which has no name left. Only a read-only mount reaches that. */
  existingOrMoot(path: PathArgument, last: LastName): Target | "moot" | undefined {
    try {
      return this.existing(path, last);
    } catch (error) {
      const found = codeOf(error) === "ENOENT" ? this.find(path, last) : undefined;
      if (found?.name === "" && found.inode?.links === 0) return "moot";
      throw error;
    }
  }

  /** Makes a C call that creates an entry, under the program's umask. */
  creating(make: () => number): number {
    const own = umask(this.caller.umask);
    try {
      return checked(make());
    } finally {
      umask(own);
    }
  }

  /** Hands a descriptor over as the result of `open`, and closes it here: a file that is open for writing cannot be run. */
  give(descriptor: number, flags: number): Answer {
    try {
      this.lookup.restoreModes();
      return this.syscall.give(descriptor, flags & O_CLOEXEC);
    } finally {
      close(descriptor);
    }
  }
}
