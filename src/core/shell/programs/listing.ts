import type { Site } from "../site.ts";
import type { FolderEntry } from "../surroundings.ts";
import type { Value } from "../value.ts";

/** Past this many entries, names are not listed one by one, and the whole tree is decided instead. */
const MOST_ENTRIES = 20_000;

export interface Found extends FolderEntry {
  /** As the program would print it. */
  readonly path: string;
  readonly depth: number;
  /** The entry was reached through a symlink that the walk follows. */
  readonly isFollowed?: boolean;
}

/** Walks the roots. `visit` says whether to enter a folder. False if a root is unknown or the trees are too large. */
export function visitTrees(
  site: Site,
  roots: readonly Value[],
  followLinks: boolean,
  visit: (found: Found) => boolean,
): boolean {
  const { disk } = site.analysis;
  const pending: (readonly [Found, string])[] = [];
  for (const root of roots) {
    const absolute = site.path(root);
    if (absolute === undefined || typeof root !== "string") return false;
    const name = root.replace(/(?<=.)\/+$/, "").replace(/^.*\/(?=.)/s, "");
    pending.push([{ path: root, name, kind: disk.kind(absolute) ?? "file", depth: 0 }, absolute]);
  }
  for (const [found, absolute] of pending) {
    if (!visit(found) || found.kind !== "folder") continue;
    const entries = disk.list(absolute);
    site.analysis.spend("listing", entries.length);
    if (pending.length + entries.length > MOST_ENTRIES) return false;
    for (const { name, kind } of entries) {
      const inner = `${absolute}/${name}`;
      const path = found.path + (found.path.endsWith("/") ? "" : "/") + name;
      const seenAs = kind === "link" && followLinks ? (disk.kind(inner) ?? kind) : kind;
      pending.push([{ path, name, kind: seenAs, depth: found.depth + 1, isFollowed: seenAs !== kind }, inner]);
    }
  }
  return true;
}

/** A listing that follows symlinks also lists the folders that they point to. */
export function listThroughLinks(site: Site, roots: readonly Value[]): void {
  const isWhole = visitTrees(site, roots.length > 0 ? roots : ["."], true, ({ path, kind, isFollowed }) => {
    if (isFollowed && kind === "folder") site.use("list", path);
    return true;
  });
  if (!isWhole) site.unknown("Where the links that it follows lead is not known.");
}
