import { isGlob, nameMatcher, unescapeGlob } from "./glob.ts";
import { Wildcards } from "./wildcards.ts";

/** What a pattern covers of a matched path: any entry, only a folder and its content, or only a file. */
export type Cover = "tree" | "folder" | "file";

/** The kind of cover that does not apply to an entry. For a missing entry, all apply. */
function unfitCover(isFolder: boolean | undefined): Cover | undefined {
  if (isFolder === undefined) return undefined;
  return isFolder ? "file" : "folder";
}

interface Entry<T> {
  readonly value: T;
  readonly cover: Cover;
}

class IndexNode<T> {
  entries?: Entry<T>[];
  literals?: Map<string, IndexNode<T>>;
  wildcards?: Wildcards<IndexNode<T>>;
  /** Reached by `**`, which matches any number of names, or none. */
  anyDepth?: IndexNode<T>;
  repeats = false;

  child(segment: string): IndexNode<T> {
    if (segment === "**") {
      this.anyDepth ??= new IndexNode();
      this.anyDepth.repeats = true;
      return this.anyDepth;
    }
    if (isGlob(segment)) {
      this.wildcards ??= new Wildcards(nameMatcher);
      return this.wildcards.at(segment, new IndexNode());
    }
    const name = unescapeGlob(segment);
    const node = this.literals?.get(name) ?? new IndexNode<T>();
    this.literals = (this.literals ?? new Map()).set(name, node);
    return node;
  }

  enter(active: IndexNode<T>[]): void {
    if (active.includes(this)) return;
    active.push(this);
    this.anyDepth?.enter(active);
  }

  /** Whether some pattern that goes on from here has a value that passes the test. */
  leadsTo(test: (value: T) => boolean): boolean {
    const passes = (node: IndexNode<T>): boolean =>
      node.entries?.some((entry) => test(entry.value)) || node.leadsTo(test);
    for (const node of this.literals?.values() ?? []) if (passes(node)) return true;
    for (const node of this.wildcards?.byPattern.values() ?? []) if (passes(node)) return true;
    return this.anyDepth !== undefined && passes(this.anyDepth);
  }
}

/** Where a look-up stood when it entered a folder. */
interface Stop<T> {
  /** With a slash at its end. */
  readonly folder: string;
  readonly active: IndexNode<T>[];
  readonly found: readonly T[];
  readonly above: Stop<T> | undefined;
}

/** A trie of absolute patterns. A look-up's cost grows with the depth of the path, not the number of patterns. */
export class PathIndex<T> {
  readonly #root = new IndexNode<T>();
  /** The nodes of the patterns' folders, which most patterns share with others. */
  readonly #folders = new Map<string, IndexNode<T>>();

  /** A look-up goes on from the last one's deepest folder that it shares. Walks and unpackers share most of them. */
  #last: Stop<T> | undefined;

  add(pattern: string, cover: Cover, value: T): void {
    this.#last = undefined;
    const base = pattern.endsWith("**") ? pattern.replace(/(^|\/)\*\*(\/\*\*)*$/, "") : pattern;
    const node = this.#nodeOf(base);
    node.entries ??= [];
    node.entries.push({ value, cover: base !== pattern && cover === "file" ? "folder" : cover });
  }

  /** The values that cover a real path, the nearest last. `isFolder` is undefined where nothing is there. */
  covering(path: string, isFolder: boolean | undefined): T[] {
    const found: T[] = [];
    this.#descend(path, isFolder, found);
    return found;
  }

  /** Whether a pattern with a value that passes the test could match something below a folder. */
  hasBelow(folder: string, test: (value: T) => boolean): boolean {
    return this.#descend(folder, true, []).some((node) => node.leadsTo(test));
  }

  /** Tells the names in a folder that a pattern may match. The same values cover all its other files. */
  singlesOutIn(folder: string): (name: string) => boolean {
    const nodes = this.#descend(folder, true, []);
    return (name) => {
      for (const { literals, wildcards } of nodes) if (literals?.has(name) || wildcards?.mayMatch(name)) return true;
      return false;
    };
  }

  #nodeOf(pattern: string): IndexNode<T> {
    const slash = pattern.lastIndexOf("/");
    const folder = pattern.slice(0, Math.max(slash, 0));
    let parent = folder === "" ? this.#root : this.#folders.get(folder);
    if (!parent) {
      parent = this.#nodeOf(folder);
      this.#folders.set(folder, parent);
    }
    return slash === pattern.length - 1 ? parent : parent.child(pattern.slice(slash + 1));
  }

  #descend(path: string, isFolder: boolean | undefined, found: T[]): IndexNode<T>[] {
    let stop = this.#last;
    while (stop && !(stop.folder.length < path.length && path.startsWith(stop.folder))) stop = stop.above;
    let active: IndexNode<T>[] = stop?.active ?? [];
    if (stop) found.push(...stop.found);
    else this.#root.enter(active);
    for (let start = stop?.folder.length ?? 1; active.length > 0; ) {
      const isLast = start >= path.length;
      if (!isLast && start !== stop?.folder.length) {
        stop = { folder: path.slice(0, start), active, found: [...found], above: stop };
        this.#last = stop;
      }
      const unfit = unfitCover(isLast ? isFolder : true);
      for (const { entries } of active) {
        if (entries) for (const entry of entries) if (entry.cover !== unfit) found.push(entry.value);
      }
      if (isLast) break;

      const slash = path.indexOf("/", start);
      const end = slash === -1 ? path.length : slash;
      const name = path.slice(start, end);
      const next: IndexNode<T>[] = [];
      for (const node of active) {
        if (node.repeats) node.enter(next);
        node.literals?.get(name)?.enter(next);
        node.wildcards?.forEachMatch(name, (child) => child.enter(next));
      }
      active = next;
      start = end + 1;
    }
    return active;
  }
}
