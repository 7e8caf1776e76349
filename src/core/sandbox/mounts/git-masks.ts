import { readFileSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import type { PathFilter } from "../../decide/path-filter.ts";
import { findRepository } from "../../git/finder.ts";
import { readGit } from "../../git/git.ts";
import { unlessThrown } from "../../model/errors.ts";
import { fileUnder } from "../../model/lists.ts";
import { isWithin } from "../../model/paths.ts";
import { entryAt } from "../../os/entries.ts";
import { stateIdentity } from "../../os/identity.ts";
import { folderHolding } from "../../os/places.ts";
import type { TrackedSecret } from "../../supervisor/protocol.ts";

const MOST_PATHSPECS = 200;

export interface TrackedFile extends TrackedSecret {
  readonly size: number;
  readonly isExecutable: boolean;
}

/** Keeps git from seeing a mask as a change, and committing it in place of the secret. */
export interface GitMasks {
  /** Git compares a file's size and mode with the index before it reads the file, so these masks have the same. */
  readonly tracked: readonly TrackedFile[];
  /** The hidden entries that git is told to ignore, and the text of each `info/exclude` that tells it so. */
  readonly ignored: readonly string[];
  readonly excludeFiles: readonly (readonly [path: string, text: string])[];
}

/** Asks git about a repository again only once its index or its hidden files have changed. */
export class GitMasker {
  readonly #known = new Map<string, { readonly key: string; readonly tracked: readonly TrackedFile[] }>();

  masksFor(hidden: readonly string[], reading: PathFilter): GitMasks {
    const byWorktree = new Map<string, string[]>();
    for (const path of hidden) fileUnder(byWorktree, folderHolding(".git", dirname(path)) ?? "", path);
    const masks = { tracked: [] as TrackedFile[], ignored: [] as string[], excludeFiles: [] as [string, string][] };
    for (const [worktree, paths] of byWorktree) {
      const repository = worktree && unlessThrown(() => findRepository(worktree, {}));
      if (!repository || !reading.allows(join(repository.sharedFolder, "objects"), true)) continue;
      masks.tracked.push(...this.#trackedAmong(paths, worktree, join(repository.gitFolder, "index")));
      const exclude = join(repository.sharedFolder, "info/exclude");
      if (
        !entryAt(exclude)?.isFile() ||
        !reading.allows(exclude, false) ||
        masks.excludeFiles.some(([path]) => path === exclude)
      )
        continue;
      const lines = paths.map(
        (path) =>
          `/${relative(worktree, path)
            .replace(/[\\*?[ ]/g, "\\$&")
            .replaceAll("\n", "?")}\n`,
      );
      masks.excludeFiles.push([exclude, `${readFileSync(exclude, "utf8")}\n${lines.join("")}`]);
      masks.ignored.push(...paths);
    }
    return masks;
  }

  /** Only has git ignore the files, which does nothing for those that it tracks. */
  ignoring(hidden: readonly string[], reading: PathFilter): GitMasks {
    const { tracked, ignored, excludeFiles } = this.masksFor(hidden, reading);
    return {
      tracked: [],
      ignored: ignored.filter((path) => !tracked.some((file) => file.path === path)),
      excludeFiles,
    };
  }

  #trackedAmong(paths: readonly string[], worktree: string, index: string): readonly TrackedFile[] {
    const stats = entryAt(index);
    const key = JSON.stringify([stats && stateIdentity(stats), paths]);
    if (this.#known.get(index)?.key !== key)
      this.#known.set(index, { key, tracked: stats ? listTracked(paths, worktree) : [] });
    return this.#known.get(index)?.tracked ?? [];
  }
}

function listTracked(paths: readonly string[], worktree: string): TrackedFile[] {
  const pathspecs = paths.length < MOST_PATHSPECS ? paths.map((path) => `:(literal)${relative(worktree, path)}`) : [];
  const files = (readGit(worktree, ["ls-files", "--stage", "-z", "--", ...pathspecs]) ?? []).flatMap((row) => {
    const [, mode, blob = "", name = ""] = /^100(\d+) (\w+) 0\t(.*)$/s.exec(row) ?? [];
    const path = join(worktree, name);
    return mode && paths.some((hidden) => isWithin(path, hidden))
      ? { path, worktree, blob, isExecutable: mode === "755" }
      : [];
  });
  if (files.length === 0) return [];
  const input = files.map(({ blob }) => `${blob}\n`).join("");
  const sizes = readGit(worktree, ["cat-file", "--batch-check=%(objectsize)"], { input })?.[0]?.split("\n") ?? [];
  return files.map((file, index) => ({ ...file, size: Number(sizes[index]) || 0 }));
}
