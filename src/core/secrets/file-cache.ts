import { readFileSync, type Stats } from "node:fs";
import { unlessThrown } from "../model/errors.ts";
import { reachableTarget } from "../os/entries.ts";
import { onDisk } from "../os/file-name.ts";
import { fileIdentity, stateIdentity } from "../os/identity.ts";
import { filesOpenHere } from "../os/open-files.ts";

const LARGEST_FILE = 1 << 20;
/** A database is a whole number of pages, and its journals are named after it. */
const [PAGE_BYTES, JOURNAL] = [512, /-(wal|shm|journal)$/];
const MOST_FILES = 2000;
/** File timestamps are coarse, so a later change can still get one this recent. */
const STAMP_GRAIN_MS = 25;

/** Changes whenever the entry does. `undefined` while it cannot be relied on. */
export function settledState(stats: Stats): string | undefined {
  const grain = stats.ctimeMs % 1000 === 0 ? 2000 : STAMP_GRAIN_MS;
  return Date.now() - stats.ctimeMs >= grain ? stateIdentity(stats) : undefined;
}

/** Makes a reader of small text files that parses each again only once it has changed. Any other file gives nothing. */
export function cachedReader<T>(parse: (text: string) => readonly T[]): (path: string) => readonly T[] {
  const known = new Map<string, { readonly state: string | undefined; readonly items: readonly T[] }>();
  return (path) => {
    const stats = reachableTarget(path);
    if (!stats?.isFile() || stats.size > LARGEST_FILE) return [];
    const [state, before] = [settledState(stats), known.get(path)];
    if (state !== undefined && before?.state === state) return before.items;
    // Closing a file drops this process's POSIX locks on it, such as those of an application's SQLite.
    const mayBeLocked =
      JOURNAL.test(path) || (stats.size % PAGE_BYTES === 0 && filesOpenHere().has(fileIdentity(stats)));
    const text = mayBeLocked ? undefined : unlessThrown(() => readFileSync(onDisk(path), "utf8"));
    if (text === undefined) return [];
    const items = text.includes("\0") ? [] : parse(text);
    if (known.size >= MOST_FILES) known.clear();
    known.set(path, { state, items });
    return items;
  };
}
