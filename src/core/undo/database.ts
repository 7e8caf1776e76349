import { chunksOf, entryAt } from "../os/entries.ts";

const SIDE_FILE = /-(?:wal|shm|journal)$/;
const HEADER = "SQLite format 3\0";

/** The database that a file would belong to, going by its name alone. */
export function databaseOf(path: string): string | undefined {
  return SIDE_FILE.test(path) ? path.replace(SIDE_FILE, "") : undefined;
}

/** Whether a path is the `-wal`, `-shm` or `-journal` file of a SQLite database that lies beside it. */
export function isDatabaseSideFile(path: string): boolean {
  const database = databaseOf(path);
  return database !== undefined && isDatabase(database);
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
