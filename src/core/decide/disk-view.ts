import type { Stats } from "node:fs";
import { unlessThrown } from "../model/errors.ts";
import { memoised } from "../model/lists.ts";
import { entryAt, reachableTarget } from "../os/entries.ts";
import { type Located, locate } from "../os/resolve.ts";

/** The disk as one decision sees it. Analysis and judging ask about the same paths, and each is looked at once. */
export class DiskView {
  readonly #look = memoised(entryAt);

  /** Follows every link. */
  readonly locate: (absolute: string) => Located = memoised((absolute) => locate(absolute, { look: this.#look }));

  /** As `reachableTarget`. */
  target(path: string): Stats | undefined {
    const entry = unlessThrown(() => this.#look(path));
    return entry?.isSymbolicLink() ? reachableTarget(path) : entry;
  }
}
