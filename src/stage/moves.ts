import { readlinkSync, type Stats } from "node:fs";
import { basename } from "node:path";
import { chunksOf, digestOf } from "../system/entries.ts";
import type { Staged } from "./changes.ts";

/** Finds where deleted content went: a delete and an identical create are a move. */
export class Arrivals {
  /** Files are read only when one of their size has left, and then once. */
  readonly #unread = new Map<number, Staged[]>();
  readonly #byContent = new Map<string, Staged[]>();

  constructor(entries: Iterable<Staged>) {
    for (const entry of entries) if (!entry.now.isDirectory()) addTo(this.#unread, entry.now.size, entry);
  }

  /** The new path of a file or link that is gone. Each arrival accounts for one departure. */
  claim(path: string, stats: Stats): string | undefined {
    const sameSize = this.#unread.get(stats.size);
    if (!sameSize || !(stats.isFile() || stats.isSymbolicLink())) return undefined;
    for (const entry of sameSize.splice(0)) addTo(this.#byContent, contentOf(entry.staged, entry.now), entry);
    const twins = this.#byContent.get(contentOf(path, stats)) ?? [];
    const namesake = twins.findLastIndex((twin) => basename(twin.path) === basename(path));
    return twins.splice(namesake, 1)[0]?.path;
  }
}

function contentOf(path: string, stats: Stats): string {
  return stats.isSymbolicLink() ? `link ${readlinkSync(path)}` : digestOf(chunksOf(path, stats.size));
}

function addTo<Key>(groups: Map<Key, Staged[]>, key: Key, entry: Staged): void {
  const group = groups.get(key);
  if (group) group.push(entry);
  else groups.set(key, [entry]);
}
