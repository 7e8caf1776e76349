import { readFileSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import { fileUnder } from "../model/lists.ts";
import { entryAt } from "../os/entries.ts";
import { onDisk } from "../os/file-name.ts";
import { blobIdsOf } from "./committed.ts";
import { findRepository } from "./finder.ts";
import { locateInGit } from "./folder.ts";
import { readGit } from "./git.ts";

const LARGEST_HASHED = 64_000_000;

/**
 * Those of some files that now hold what a commit from before a call holds there: one that `HEAD` was at, or that the
 * call checked out. `oldSizeOf` gives the size that a reflog had before the call, if the call changed it.
 */
export function revertedAmong(paths: readonly string[], oldSizeOf: (log: string) => number | undefined): string[] {
  const byFolder = new Map<string, string[]>();
  for (const path of paths) if (!locateInGit(path) && !path.includes("\n")) fileUnder(byFolder, dirname(path), path);
  const byRoot = new Map<string, { readonly log: string; readonly files: string[] }>();
  for (const [folder, files] of byFolder) {
    const { root, gitFolder = "" } = findRepository(folder, {}) ?? {};
    if (root && !byRoot.has(root)) byRoot.set(root, { log: join(gitFolder, "logs/HEAD"), files: [] });
    for (const file of files) byRoot.get(root ?? "")?.files.push(file);
  }
  return [...byRoot].flatMap(([root, { log, files }]) => {
    const commits = olderCommits(log, oldSizeOf(log));
    const input = files.flatMap((path) => commits.map((commit) => `${commit}:${relative(root, path)}\n`)).join("");
    const ids = readGit(root, ["cat-file", "--batch-check=%(objectname)"], { input })?.[0]?.split("\n") ?? [];
    return files.filter((path, index) => {
      const committed = ids
        .slice(index * commits.length, (index + 1) * commits.length)
        .filter((id) => /^\w+$/.test(id));
      const stats = entryAt(path);
      if (!committed[0] || !stats || stats.size > LARGEST_HASHED || !(stats.mode & 0o400)) return false;
      return [...blobIdsOf(readFileSync(onDisk(path)), committed[0])].some((id) => committed.includes(id));
    });
  });
}

function olderCommits(log: string, oldSize: number | undefined): string[] {
  const added = oldSize !== undefined && entryAt(log)?.isFile() ? readFileSync(log, "latin1").slice(oldSize) : "";
  const moves = Array.from(added.matchAll(/^(\w+) (\w+) [^\t\n]*\t?(.*)$/gm), ([, from = "", to = "", why = ""]) => ({
    from,
    to,
    isCheckout: /^(checkout|reset):/.test(why),
  }));
  const made = new Set(moves.flatMap(({ to, isCheckout }) => (isCheckout ? [] : to)));
  return [...new Set([moves[0]?.from ?? "HEAD", ...moves.map(({ to }) => to).filter((commit) => !made.has(commit))])];
}
