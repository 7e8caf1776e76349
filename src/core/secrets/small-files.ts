import type { Stats } from "node:fs";
import { join } from "node:path";
import { unlessThrown } from "../model/errors.ts";
import { chunksOf } from "../os/entries.ts";
import { SECRET_FILES } from "../state/layout.ts";

const LARGEST = 1 << 20;

/** A regular file's bytes as Latin-1, which keeps each of them. `undefined` if it is large or cannot be read. */
export function smallText(path: string, stats: Stats): string | undefined {
  if (!stats.isFile() || stats.size > LARGEST) return undefined;
  return unlessThrown(() => Array.from(chunksOf(path, stats.size), (chunk) => chunk.toString("latin1")).join(""));
}

/** Where a fact about one version of a file is stored. It survives a rename and a restart, but no write. */
export function recordOf(stateFolder: string, fact: "template" | "made" | "differed", stats: Stats): string {
  const { ino, birthtimeMs, mtimeMs, size } = stats;
  return join(stateFolder, SECRET_FILES.path, `${[fact, ino, birthtimeMs, mtimeMs, size].join("-")}.json`);
}
