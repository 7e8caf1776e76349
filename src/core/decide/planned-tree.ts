import { dirname } from "node:path";
import { LimitError } from "../model/errors.ts";

/** In characters of paths, about 200,000 files. Each copy of a folder into itself doubles what is planned in it. */
const MOST_REVISITED = 20_000_000;

export interface PlannedEntry {
  readonly isFolder: boolean;
  /** The link target, if the entry is a symlink. */
  readonly link?: string;
  /** Nothing was there before, and no older content was moved in. */
  readonly isNew: boolean;
}

/** The entries that a call will have created when its later parts run, as in `ln -s ~/.ssh k && cat k/id`. */
export class PlannedTree {
  readonly entries = new Map<string, PlannedEntry>();
  hasLinks = false;
  /** By folder, the children that are planned or contain a planned entry. Most calls never look below one. */
  readonly #children = new Map<string, Set<string>>();
  readonly #unfiled: string[] = [];
  #revisited = 0;

  add(path: string, entry: PlannedEntry): void {
    this.entries.set(path, entry);
    this.hasLinks ||= entry.link !== undefined;
    this.#unfiled.push(path);
  }

  below(folder: string): [string, PlannedEntry][] {
    for (const path of this.#unfiled.splice(0)) this.#file(path);
    return [...(this.#children.get(folder) ?? [])].flatMap((path): [string, PlannedEntry][] => {
      this.#revisited += path.length;
      if (this.#revisited > MOST_REVISITED)
        throw new LimitError("The command goes over too many files that it makes itself. Split it into several calls.");
      const entry = this.entries.get(path);
      return entry ? [[path, entry], ...this.below(path)] : this.below(path);
    });
  }

  readonly linkAt = (path: string): string | undefined => this.entries.get(path)?.link;

  #file(path: string): void {
    for (let child = path; child !== "/"; child = dirname(child)) {
      const siblings = this.#children.get(dirname(child));
      this.#children.set(dirname(child), (siblings ?? new Set<string>()).add(child));
      if (siblings) break;
    }
  }
}
