import type { Stats } from "node:fs";
import { join } from "node:path";
import { unlessThrown } from "../model/errors.ts";
import { contentOfFile, reachableEntry, reachableTarget } from "../os/entries.ts";
import { settledState } from "../os/identity.ts";
import { realPathOrItself } from "../os/resolve.ts";
import { StateCache } from "../os/state-cache.ts";
import { SECRET_FILES } from "../state/layout.ts";

const LARGEST = 1 << 20;

/** A regular file's text. Latin-1 keeps each byte. `undefined` if the file is large or cannot be read. */
export function smallText(path: string, stats: Stats, encoding: "latin1" | "utf8" = "latin1"): string | undefined {
  if (!stats.isFile() || stats.size > LARGEST) return undefined;
  return unlessThrown(() => contentOfFile(path, stats.size).toString(encoding));
}

/** Makes a reader of settings files, which may be links. It parses each again only once it has changed. */
export function cachedReader<T>(parse: (text: string) => T): (path: string) => T | undefined {
  const cache = new StateCache<T | undefined>();
  return (path) => {
    const stats = reachableTarget(path);
    if (!stats) return undefined;
    return cache.get(path, settledState(stats), () => {
      const text = smallText(reachableEntry(path)?.isSymbolicLink() ? realPathOrItself(path) : path, stats, "utf8");
      return text === undefined ? undefined : parse(text);
    });
  };
}

/** Where a fact about one version of a file is stored. It survives a rename and a restart, but no write. */
export function recordOf(stateFolder: string, fact: "template" | "made" | "differed", stats: Stats): string {
  const { ino, birthtimeMs, mtimeMs, size } = stats;
  return join(stateFolder, SECRET_FILES.path, `${[fact, ino, birthtimeMs, mtimeMs, size].join("-")}.json`);
}
