import { HardLinks } from "../../decide/hard-links.ts";
import { reachableEntry } from "../../os/entries.ts";
import { fileIdentity, stateIdentity } from "../../os/identity.ts";

/** Finds the other names of hidden files. A new link changes a file's state, so each state is searched for once. */
export class LinkedSecrets {
  readonly #known = new Map<string, readonly string[]>();

  namesOf(hidden: readonly string[], project: string): string[] {
    const links = new HardLinks();
    const names = hidden.flatMap((path) => {
      const stats = reachableEntry(path);
      if (!stats?.isFile() || stats.nlink < 2) return [];
      const isSame = (name: string): boolean => {
        const other = reachableEntry(name);
        return other !== undefined && fileIdentity(other) === fileIdentity(stats);
      };
      const known = this.#known.get(stateIdentity(stats));
      const found = known?.every(isSame) ? known : links.namesOf(path, stats, project);
      this.#known.set(stateIdentity(stats), found);
      return found;
    });
    return [...new Set(names)].filter((name) => !hidden.includes(name));
  }
}
