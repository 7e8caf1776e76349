import { chmodSync, type Stats, unlinkSync } from "node:fs";
import { entryAt, haveSameContent, namesIn, visitTree } from "../system/entries.ts";
import { isWhiteout, OverlayFiles } from "./overlay.ts";
import type { Layer } from "./stage.ts";

const SET_ID = 0o6000;
const OWNER_CAN_LIST = 0o500;

/** An entry of an upper layer. */
export interface Staged {
  /** Where it belongs in the real tree. */
  readonly path: string;
  readonly staged: string;
  readonly now: Stats;
}

export type Change =
  /** A new entry, or new content under an old name. A folder comes whole, with what is `inside` it. */
  | (Staged & { readonly kind: "put"; readonly was: Stats | undefined; readonly inside: readonly Staged[] })
  /** `mode` is a folder's new mode; `touch` is a file that was written with the content that it had. */
  | (Staged & { readonly kind: "mode" | "touch"; readonly was: Stats })
  | { readonly kind: "delete"; readonly path: string; readonly was: Stats };

export interface Listing {
  readonly changes: readonly Change[];
  /** Devices, sockets, pipes and set-id bits, which were taken out of the stage. */
  readonly dropped: readonly string[];
}

/** Compares upper layers with the real trees. It reads only the folders in which the run changed something. */
export function listChanges(layers: readonly Layer[], ignore: readonly string[] = []): Listing {
  const lister = new Lister(new Set(ignore));
  for (const { root, upper } of layers) lister.compareFolders(root, upper, false);
  return { changes: lister.changes, dropped: lister.dropped };
}

/** Whether a change takes away an entry, as opposed to giving a file new content. */
export function removes(change: Change): boolean {
  if (change.kind !== "put") return change.kind === "delete";
  return change.was !== undefined && change.was.isDirectory() !== change.now.isDirectory();
}

/** Every entry that some changes put into the real tree. */
export function* entriesPut(changes: readonly Change[]): Generator<Staged> {
  for (const change of changes) {
    if (change.kind !== "put") continue;
    yield change;
    yield* change.inside;
  }
}

class Lister {
  readonly changes: Change[] = [];
  readonly dropped: string[] = [];
  readonly #ignore: ReadonlySet<string>;
  readonly #overlay = new OverlayFiles();

  constructor(ignore: ReadonlySet<string>) {
    this.#ignore = ignore;
  }

  compareFolders(real: string, upper: string, isReplaced: boolean): void {
    const names = namesIn(upper);
    for (const name of new Set(isReplaced ? [...names, ...namesIn(real)] : names)) {
      if (!this.#ignore.has(`${real}/${name}`)) this.#compare(`${real}/${name}`, `${upper}/${name}`, isReplaced);
    }
  }

  #compare(path: string, staged: string, inReplaced: boolean): void {
    const [was, now] = [entryAt(path), entryAt(staged)];
    if (!now || isWhiteout(now)) {
      if (was) this.changes.push({ kind: "delete", path, was });
    } else if (was?.isDirectory() && now.isDirectory()) {
      if (was.mode !== now.mode) this.changes.push({ kind: "mode", path, staged, was, now });
      makeListable(staged, now);
      this.compareFolders(path, staged, inReplaced || this.#overlay.isOpaque(staged));
    } else if (was?.mode === now.mode && haveSameContent(path, was, staged, now)) {
      if (now.isFile() && was.mtimeMs !== now.mtimeMs) this.changes.push({ kind: "touch", path, staged, was, now });
    } else if (this.#makeSafe({ path, staged, now })) {
      this.changes.push({ kind: "put", path, staged, was, now, inside: this.#inside(path, staged, now) });
    }
  }

  #inside(root: string, stagedRoot: string, stats: Stats): Staged[] {
    const inside: Staged[] = [];
    if (!stats.isDirectory()) return inside;
    visitTree(stagedRoot, (staged, now) => {
      const entry = { path: root + staged.slice(stagedRoot.length), staged, now };
      if (staged !== stagedRoot && this.#makeSafe(entry)) inside.push(entry);
    });
    return inside;
  }

  /** False if the entry is of a kind that is never applied. */
  #makeSafe({ path, staged, now }: Staged): boolean {
    if (now.isDirectory()) makeListable(staged, now);
    else if (now.isFile() && now.mode & SET_ID) {
      chmodSync(staged, now.mode & ~SET_ID);
      this.dropped.push(`the set-id bit of ${path}`);
    } else if (!now.isFile() && !now.isSymbolicLink()) {
      unlinkSync(staged);
      if (!isWhiteout(now))
        this.dropped.push(`the ${now.isSocket() ? "socket" : now.isFIFO() ? "pipe" : "device"} ${path}`);
      return false;
    }
    return true;
  }
}

/** What cannot be listed cannot be judged. */
function makeListable(folder: string, { mode }: Stats): void {
  if ((mode & OWNER_CAN_LIST) !== OWNER_CAN_LIST) chmodSync(folder, mode | OWNER_CAN_LIST);
}
