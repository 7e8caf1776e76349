import { readFileSync } from "node:fs";
import { join } from "node:path";
import { parse } from "yaml";
import { unlessThrown } from "../../../core/model/errors.ts";
import { isWithin } from "../../../core/model/paths.ts";
import { namesIn, reachableTarget } from "../../../core/os/entries.ts";
import { realPathOrItself } from "../../../core/os/resolve.ts";

const MOST_BYTES = 16 << 20;
const MOST_YAML_LENGTH = 256 << 10;

/** Reads a repository that nobody vouches for. A link that leads out of it, a pipe or a huge file counts as absent. */
export class ProjectFiles {
  readonly folder: string;
  /** The files that are there, and could not be understood. */
  readonly unread = new Set<string>();

  constructor(folder: string) {
    this.folder = folder;
  }

  has(name: string): boolean {
    return reachableTarget(join(this.folder, name)) !== undefined;
  }

  /** The paths of the entries of `folders` whose names match. */
  named(pattern: RegExp, folders: readonly string[] = ["."]): string[] {
    return folders.flatMap((folder) =>
      (unlessThrown(() => namesIn(join(this.folder, folder))) ?? [])
        .filter((name) => pattern.test(name))
        .sort()
        .map((name) => join(folder, name)),
    );
  }

  text(name: string): string {
    const path = realPathOrItself(join(this.folder, name));
    const stats = isWithin(path, this.folder) ? reachableTarget(path) : undefined;
    if (!stats?.isFile()) return "";
    const text =
      stats.size <= MOST_BYTES ? unlessThrown(() => new TextDecoder().decode(readFileSync(path))) : undefined;
    if (text !== undefined && !text.includes("\0")) return text.replace(/\r\n?/g, "\n");
    this.unread.add(name);
    return "";
  }

  /** Without the lines that are comments. */
  lines(name: string): string[] {
    return this.text(name)
      .split("\n")
      .filter((line) => !/^\s*[#;]/.test(line));
  }

  /** JSON is YAML too. */
  data(name: string): unknown {
    const text = this.text(name);
    try {
      if (text.length <= MOST_YAML_LENGTH) return parse(text, { merge: true, logLevel: "error", uniqueKeys: false });
    } catch {
      // The project's own tools say what is wrong with it.
    }
    this.unread.add(name);
    return undefined;
  }
}

/** What lies under `keys` in parsed data. `*` stands for each item or value. */
export function valuesAt(data: unknown, ...keys: string[]): unknown[] {
  const [key, ...deeper] = keys;
  if (key === undefined) return data === undefined || data === null ? [] : [data];
  if (typeof data !== "object" || data === null) return [];
  const inner = key === "*" ? Object.values(data) : [(data as Record<string, unknown>)[key]];
  return inner.flatMap((value) => valuesAt(value, ...deeper));
}
