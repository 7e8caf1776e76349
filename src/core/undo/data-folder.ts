import { join } from "node:path";
import { reachableEntry } from "../os/entries.ts";

/** The file by which each database marks its data folder, and the programs that serve such a folder. */
const DATABASES: readonly { readonly mark: string; readonly server?: RegExp }[] = [
  { mark: "PG_VERSION", server: /^postgres$/ },
  { mark: "ibdata1", server: /^(mysqld|mariadbd)$/ },
  { mark: "WiredTiger", server: /^mongod$/ },
  { mark: "appendonly.aof.manifest", server: /^(redis|valkey)-(server|check-rdb)$/ },
  // LevelDB, which is a library.
  { mark: "CURRENT" },
];

const holds = (folder: string, name: string): boolean => reachableEntry(join(folder, name))?.isFile() === true;

export function isDataFolder(folder: string): boolean {
  return DATABASES.some(({ mark }) => holds(folder, mark));
}

/** The outermost of `folders`, which go from the inside out, that is a data folder of the server `program`. */
export function dataFolderOf(program: string, folders: Iterable<string>): string | undefined {
  const mark = DATABASES.find(({ server }) => server?.test(program))?.mark;
  return mark && [...folders].findLast((folder) => holds(folder, mark));
}
