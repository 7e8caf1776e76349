import { unlessThrown } from "../model/errors.ts";
import { chunksOf, entryAt } from "../os/entries.ts";

const SIDE_FILE = /-(?:wal|shm|journal)$/;
const HEADER = "SQLite format 3\0";
/** In hex, how a write-ahead log and a rollback journal begin. A journal that is not in force begins with zeros. */
const LOG_START = /^(377f068[23]|d9d505f920a163d7|0{16})/;
const LOG_START_BYTES = 8;
const SHM_PAGE = 32_768;

/** The database that a file would belong to, going by its name alone. */
export function databaseOf(path: string): string | undefined {
  return SIDE_FILE.test(path) ? path.replace(SIDE_FILE, "") : undefined;
}

/**
 * Whether a path is the `-wal`, `-shm` or `-journal` file of a SQLite database that lies beside it.
 * A name alone proves nothing, as anybody can create an empty "database" beside a person's `trip-journal`.
 */
export function isDatabaseSideFile(path: string): boolean {
  const database = databaseOf(path);
  if (database === undefined || !isDatabase(database)) return false;
  const stats = entryAt(path);
  return !stats || (stats.isFile() && hasSideFileContent(path, stats.size, chunksOf(path, LOG_START_BYTES)));
}

/** `chunks` are not read for a `-shm` file, as opening one would drop this process's locks on it. */
export function hasSideFileContent(path: string, size: number, chunks: Iterable<Buffer>): boolean {
  // SQLite first cuts it to 3 bytes, and then grows it by pages.
  if (path.endsWith("-shm")) return size % SHM_PAGE === 0 || size === 3;
  const startsAsLog = (): boolean => {
    const [head] = chunks;
    return !head || LOG_START.test(head.toString("hex", 0, LOG_START_BYTES));
  };
  return unlessThrown(startsAsLog) ?? false;
}

/** A database is empty until its first commit. */
export function isDatabase(path: string): boolean {
  try {
    if (!entryAt(path)?.isFile()) return false;
    const [head] = chunksOf(path, HEADER.length);
    return !head || startsAsDatabase(head);
  } catch {
    return false;
  }
}

export function startsAsDatabase(content: Buffer): boolean {
  return content.toString("latin1", 0, HEADER.length) === HEADER;
}

/** Whether a database at this path would have a part of its state in a file beside it. */
export function hasPendingJournal(path: string): boolean {
  return ["-wal", "-journal"].some((ending) => {
    try {
      const stats = entryAt(path + ending);
      return stats?.isFile() && stats.size > 0;
    } catch {
      // The name is too long to take the suffix.
      return false;
    }
  });
}
