import { type FSWatcher, watch } from "node:fs";
import type { Filter } from "../../decide/path-filter.ts";
import { AmbitError, codeOf } from "../../model/errors.ts";
import { entriesIn, type Listed, reachableEntry } from "../../os/entries.ts";
import { onDisk } from "../../os/file-name.ts";
import { isOnLocalDisk } from "../../os/host-disk.ts";
import { settledState } from "../../os/identity.ts";
import { type Listing, StoredListings } from "./stored-listings.ts";

/** Polling this many folders on each call costs less than watching them. */
const MOST_POLLED = 64;
/** Listing this many folders again costs less than storing a tree. */
const MOST_UNSTORED = 64;
/** inotify drops events past a queue of 16,384 and Node does not report it. Well before that, distrust them all. */
const MOST_EVENTS = 4000;
const MOST_INDEXES = 64;

/**
 * Indexes a tree's refused entries, sockets and FIFOs. Only the folders that have changed are read: since the last
 * look, or since an earlier process stored its listings.
 */
class TreeIndex {
  readonly #root: string;
  readonly #filter: Filter;
  readonly #skipped: ReadonlySet<string>;
  readonly #onEvent: () => void;
  /** Only a local disk's times and events tell of every change at once. */
  readonly #isLocal: boolean;
  readonly #stored: StoredListings | undefined;
  readonly #folders: Map<string, Listing>;
  readonly #watchers = new Map<string, FSWatcher>();
  readonly #polled = new Set<string>();
  readonly #suspect = new Set<string>();
  readonly #refusing = new Set<Listing>();
  #looks = 0;
  #listed = 0;

  constructor(root: string, filter: Filter, skipped: readonly string[], stored: StoredListings, onEvent: () => void) {
    this.#root = root;
    this.#filter = filter;
    this.#skipped = new Set(skipped);
    this.#onEvent = onEvent;
    this.#isLocal = isOnLocalDisk(root);
    this.#stored = this.#isLocal ? stored : undefined;
    this.#folders = this.#stored?.read() ?? new Map();
    for (const [path, folder] of this.#folders) {
      this.#polled.add(path);
      if (folder.refused.length > 0) this.#refusing.add(folder);
    }
  }

  refused(): string[] {
    const due = new Set([...this.#polled, ...this.#suspect]);
    this.#suspect.clear();
    // Watching pays only for a process that looks again. The stamps below show what has changed before it began.
    if (++this.#looks === 2) for (const path of [...this.#polled].slice(MOST_POLLED)) this.#watch(path);
    if (!this.#folders.has(this.#root)) this.#read(this.#root);
    for (const path of due) if (this.#folders.has(path) && !this.#isCurrent(path)) this.#read(path);
    if (this.#looks === 1 && this.#listed > MOST_UNSTORED) this.#stored?.write(this.#folders);
    return [...this.#refusing].flatMap((folder) => folder.refused).sort();
  }

  distrustEvents(): void {
    for (const path of this.#folders.keys()) this.#suspect.add(path);
  }

  close(): void {
    for (const watcher of this.#watchers.values()) watcher.close();
  }

  #isCurrent(path: string): boolean {
    const stamp = this.#folders.get(path)?.stamp;
    return stamp !== undefined && stamp === settledState(reachableEntry(path));
  }

  #read(path: string): void {
    const before = this.#folders.get(path);
    if (before) this.#drop(path, before);
    this.#polled.add(path);
    // Watched before it is listed, so that no change falls in between.
    if (this.#looks > 1 && this.#folders.size >= MOST_POLLED) this.#watch(path);
    const folder = this.#list(path);
    this.#listed++;
    this.#folders.set(path, folder);
    if (folder.refused.length > 0) this.#refusing.add(folder);

    const present = new Set(folder.folders);
    for (const inner of before?.folders ?? []) if (!present.has(inner)) this.#forget(inner);
    // A folder may have been replaced by another of the same name, which its own watcher does not report.
    for (const inner of present) if (!this.#isCurrent(inner)) this.#read(inner);
  }

  #list(path: string): Listing {
    const stamp = settledState(reachableEntry(path));
    const [refused, folders]: [string[], string[]] = [[], []];
    let entries: Listed[];
    try {
      entries = entriesIn(path);
    } catch (error) {
      if (codeOf(error) === "ENOENT" || codeOf(error) === "ENOTDIR") return { stamp, refused, folders };
      if (codeOf(error) !== "EACCES") throw error;
      // The folder's entries cannot be named, so the whole folder is refused.
      if (path !== this.#root) return { stamp, refused: [path], folders };
      throw new AmbitError(
        `${path} cannot be listed, so the sandbox cannot tell what to hide there. Mend that, and try again.`,
      );
    }
    const allowsFile = this.#filter.allowsFilesIn(path);
    for (const entry of entries) {
      if (entry.isFile() && allowsFile(entry.name)) continue;
      const inner = `${path}/${entry.name}`;
      if (this.#skipped.has(inner)) continue;
      const isFolder = entry.isDirectory();
      if (isFolder && !this.#filter.isUniformBelow(inner)) folders.push(inner);
      else if (entry.isSocket() || entry.isFIFO() || !this.#filter.allows(inner, isFolder)) refused.push(inner);
    }
    return { stamp, refused, folders };
  }

  #watch(path: string): void {
    if (!this.#isLocal) return;
    try {
      const watcher = watch(onDisk(path), { persistent: false }, () => {
        this.#suspect.add(path);
        this.#onEvent();
      }).on("error", () => this.#polled.add(path));
      this.#watchers.set(path, watcher);
      this.#polled.delete(path);
    } catch {
      // The user's inotify watches are used up, so this folder stays polled.
    }
  }

  #drop(path: string, folder: Listing): void {
    this.#watchers.get(path)?.close();
    this.#watchers.delete(path);
    this.#folders.delete(path);
    this.#polled.delete(path);
    this.#refusing.delete(folder);
  }

  #forget(path: string): void {
    const folder = this.#folders.get(path);
    if (!folder) return;
    this.#drop(path, folder);
    for (const inner of folder.folders) this.#forget(inner);
  }
}

/** The indexes of one process. They are kept together because they share the kernel's one queue of events. */
export class TreeIndexes {
  readonly #indexes = new Map<string, TreeIndex>();
  readonly #stateFolder: string;
  #events = 0;

  constructor(stateFolder: string) {
    this.#stateFolder = stateFolder;
  }

  /** Processes the events that the kernel has queued. Call this before `refused`. */
  async catchUp(): Promise<void> {
    // The first may fall in a turn of the loop that has already polled.
    await new Promise(setImmediate);
    await new Promise(setImmediate);
    if (this.#events > MOST_EVENTS) for (const index of this.#indexes.values()) index.distrustEvents();
    this.#events = 0;
  }

  /** The outermost entries below `root` that `filter` refuses. `policyKey` stands for the filter's policy. */
  refused(policyKey: string, root: string, filter: Filter, skipped: readonly string[]): string[] {
    if (filter.isUniformBelow(root) && filter.allows(root, true)) return [];
    const key = JSON.stringify([policyKey, root, filter.keyWithin(root), skipped]);
    const index =
      this.#indexes.get(key) ??
      new TreeIndex(root, filter, skipped, new StoredListings(this.#stateFolder, root, key), () => this.#events++);
    this.#indexes.delete(key);
    let refused: string[];
    try {
      refused = index.refused();
    } catch (error) {
      index.close();
      throw error;
    }
    this.#indexes.set(key, index);
    for (const [oldKey, old] of this.#indexes) {
      if (this.#indexes.size <= MOST_INDEXES) break;
      old.close();
      this.#indexes.delete(oldKey);
    }
    return refused;
  }

  close(): void {
    for (const index of this.#indexes.values()) index.close();
    this.#indexes.clear();
  }
}
