import { isWithin } from "../model/paths.ts";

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

  add(path: string, entry: PlannedEntry): void {
    this.entries.set(path, entry);
    this.hasLinks ||= entry.link !== undefined;
  }

  below(folder: string): [string, PlannedEntry][] {
    return [...this.entries].filter(([path]) => path !== folder && isWithin(path, folder));
  }

  readonly linkAt = (path: string): string | undefined => this.entries.get(path)?.link;
}
