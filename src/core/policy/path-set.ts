import { PathIndex } from "./path-index.ts";

/** Absolute paths and globs, each of which covers all below what it matches. */
export class PathSet {
  readonly #included = new PathIndex<true>();
  readonly #others: { readonly set: PathSet; readonly except: PathSet }[] = [];

  constructor(patterns: readonly string[] = []) {
    for (const pattern of patterns) this.#included.add(pattern, "tree", true);
  }

  /** Adds patterns that have exceptions of their own. */
  add(patterns: readonly string[], except: readonly string[]): void {
    if (except.length > 0) this.#others.push({ set: new PathSet(patterns), except: new PathSet(except) });
    else for (const pattern of patterns) this.#included.add(pattern, "tree", true);
  }

  has(realPath: string): boolean {
    return (
      this.#included.covering(realPath, undefined).length > 0 ||
      this.#others.some(({ set, except }) => set.has(realPath) && !except.has(realPath))
    );
  }
}
