import { fstatSync } from "node:fs";
import { isWithinAny } from "../model/paths.ts";
import { visibleEntry } from "../os/entries.ts";
import { mountPoints } from "../os/host-disk.ts";
import { checked } from "../os/native.ts";
import type { Caller } from "./caller.ts";
import type { SupervisedCommand } from "./command.ts";
import { close, inodeAt, O_PATH, openat2, RESOLVE_IN_ROOT, RESOLVE_NO_SYMLINKS } from "./kernel/libc.ts";
import type { Found } from "./lookup.ts";

/** A mount of one of the host's trees in a command's sandbox. */
export interface MountedTree {
  readonly command: SupervisedCommand;
  /** The supervisor makes the changes in this tree. Otherwise the kernel refuses them. */
  readonly isWritable: boolean;
  /** A private layer lies over it, and takes the changes. */
  readonly isLayered: boolean;
}

/**
 * Finds the command behind a stopped call by the mount that its path leads through, as each command has its own. A
 * sandbox nested in a command has other mounts again, so the paths that it made read-only stay so.
 */
export class MountTable {
  readonly #byId = new Map<number, MountedTree & { readonly held: number }>();

  readonly #byRoot = new Map<number | undefined, SupervisedCommand>();

  get isEmpty(): boolean {
    return this.#byRoot.size === 0;
  }

  /** Call it before any of the command's own code has run. */
  add(command: SupervisedCommand, caller: Caller, thread: number): void {
    const { readable, writable } = command.order.trees;
    const root = checked(caller.open("root"));
    for (const point of mountPoints(thread).filter((each) => isWithinAny(each, [...readable, ...writable]))) {
      // Kept open, so that no other mount can reuse its id.
      const held = openat2(root, point, O_PATH, RESOLVE_IN_ROOT | RESOLVE_NO_SYMLINKS);
      if (held < 0) continue;
      const [seen, real, id = -1] = [fstatSync(held), visibleEntry(point), inodeAt(held, "")?.mount];
      // A mask or a private folder lies over the real entry.
      const isReal = seen.ino === real?.ino && seen.dev === real.dev;
      const isLayered = !isReal && readable.includes(point);
      if ((isReal || isLayered) && !this.#byId.has(id))
        this.#byId.set(id, { command, held, isLayered, isWritable: isReal && isWithinAny(point, writable) });
      else close(held);
    }
    close(root);
    this.#byRoot.set(caller.rootMount, command);
  }

  remove(command: SupervisedCommand): void {
    for (const [id, owner] of this.#byRoot) if (owner === command) this.#byRoot.delete(id);
    for (const [id, mount] of this.#byId) if (mount.command === command && this.#byId.delete(id)) close(mount.held);
  }

  /** `isAlone`: the session has one command, so no look at the caller is needed. */
  commandOf(caller: Caller, isAlone: boolean): SupervisedCommand | undefined {
    if (isAlone) return this.#byRoot.values().next().value;
    return this.#byRoot.get(caller.rootMount);
  }

  withId(mount: number): MountedTree | undefined {
    return this.#byId.get(mount);
  }

  /** An entry that is masked, or missing, belongs to the tree of its folder. */
  treeOf({ at, name, inode }: Found): MountedTree | undefined {
    const own = inode && this.#byId.get(inode.mount);
    return own || name === "" ? own : this.#byId.get(inodeAt(at, "")?.mount ?? -1);
  }
}
