import { dirname } from "node:path";

export interface PlannedEntry {
  readonly isFolder: boolean;
  /** The text, if the entry is a symlink. */
  readonly link?: string;
  /** Nothing was there before, and no older content was moved in. */
  readonly isNew: boolean;
}

/** What a call will have put on disk when its later parts run, as in `ln -s ~/.ssh k && cat k/id`. */
export class Plan {
  readonly entries = new Map<string, PlannedEntry>();
  hasLinks = false;
  /** By folder, what in it is planned or holds something planned. */
  readonly #children = new Map<string, Set<string>>();

  add(path: string, entry: PlannedEntry): void {
    this.entries.set(path, entry);
    this.hasLinks ||= entry.link !== undefined;
    for (let child = path; child !== "/"; child = dirname(child)) {
      const siblings = this.#children.get(dirname(child));
      this.#children.set(dirname(child), (siblings ?? new Set<string>()).add(child));
      if (siblings) break;
    }
  }

  below(folder: string): [string, PlannedEntry][] {
    return [...(this.#children.get(folder) ?? [])].flatMap((path): [string, PlannedEntry][] => {
      const entry = this.entries.get(path);
      return entry ? [[path, entry], ...this.below(path)] : this.below(path);
    });
  }

  readonly linkAt = (path: string): string | undefined => this.entries.get(path)?.link;
}
