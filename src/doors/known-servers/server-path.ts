import { readdirSync, realpathSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import { unlessThrown } from "../../core/model/errors.ts";

export interface ServerFolders {
  /** Where the server starts relative paths from. */
  readonly cwd: string;
  readonly home: string;
}

/** The kernel opens no path longer than this, and the pipeline refuses one. */
const LONGEST_PATH = 4096;

export function isRelative(path: string): boolean {
  return !/^(\/|~$|~\/)/.test(path);
}

/**
 * The file that the reference MCP servers mean by a path. Unlike the kernel they expand `~`, drop `..` before they
 * follow symlinks, follow a final symlink even to move it, and try other Unicode forms of a missing name.
 */
export function serverPath(path: string, { cwd, home }: ServerFolders): string {
  const missing: string[] = [];
  let existing = resolve(cwd, /^~(\/|$)/.test(path) ? home + path.slice(1) : path);
  if (existing.length > LONGEST_PATH) return existing;
  let real = unlessThrown(() => realpathSync.native(existing));
  while (real === undefined) {
    missing.push(basename(existing));
    existing = dirname(existing);
    real = unlessThrown(() => realpathSync.native(existing));
  }
  for (let name = missing.pop(); name !== undefined; name = missing.pop()) {
    const twin = equivalentEntry(real, name);
    if (twin === undefined) return join(real, name, missing.reverse().join("/"));
    real = twin;
  }
  return real;
}

/** A path that cannot be resolved here cannot be by the server either, and is decided as it is spelled. */
function equivalentEntry(folder: string, name: string): string | undefined {
  const wanted = name.normalize();
  return unlessThrown(() => {
    const twin = readdirSync(folder).find((entry) => entry.normalize() === wanted);
    return twin && realpathSync.native(join(folder, twin));
  });
}
