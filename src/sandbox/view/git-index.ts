import { execFileSync } from "node:child_process";
import { rmSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import { entryAt } from "../../system/entries.ts";
import { secureFileKey } from "../../system/file-key.ts";
import { findRepository } from "../../system/git.ts";
import { readStored, writeStored } from "../../system/json-file.ts";
import { folderHolding } from "../../system/places.ts";
import { systemProgram } from "../programs.ts";
import { HOST_DISK, unlessUnreachable } from "./host-disk.ts";

import { isAtOrBelow } from "./plan.ts";

const FORMAT = 1;
const MOST_PATHSPECS = 200;
/** Nothing that a repository's settings name may run. */
const INERT = ["core.fsmonitor=false", "core.hooksPath=/dev/null", "core.splitIndex=false", "protocol.allow=never"];

/** An index file of a worktree. A file that is marked skip-worktree in it is one that git leaves alone. */
export class GitIndex {
  readonly worktree: string;
  readonly file: string;

  constructor(worktree: string, file: string) {
    this.worktree = worktree;
    this.file = file;
  }

  /** The tracked files at or below `names` that have no mark. A repository that git will not read has none. */
  unmarked(names: readonly string[]): string[] {
    return unlessUnreachable(() => this.#tagged("H", names)) ?? [];
  }

  mark(names: readonly string[]): void {
    if (names.length > 0) this.#git(["update-index", "--skip-worktree", "-z", "--stdin"], names);
  }

  unmark(names: readonly string[]): void {
    const marked = names.length > 0 ? this.#tagged("S", names) : [];
    if (marked.length > 0) this.#git(["update-index", "--no-skip-worktree", "-z", "--stdin"], marked);
  }

  #tagged(tag: "H" | "S", names: readonly string[]): string[] {
    const wanted = new Set(names);

    const rows = this.#git(["ls-files", "-tz", "--", ...(names.length < MOST_PATHSPECS ? names : [])]).split("\0");
    return rows.flatMap((row) => (row.startsWith(tag) ? row.slice(2) : [])).filter((name) => isAtOrBelow(name, wanted));
  }

  #git(args: readonly string[], names: readonly string[] = []): string {
    const settings = INERT.flatMap((setting) => ["-c", setting]);
    return execFileSync(systemProgram("git", {}) ?? "git", [...settings, "--literal-pathspecs", ...args], {
      cwd: this.worktree,
      env: { GIT_INDEX_FILE: this.file },
      input: names.map((name) => `${name}\0`).join(""),
      encoding: "utf8",
      stdio: "pipe",
      maxBuffer: Number.POSITIVE_INFINITY,
      timeout: 30_000,
    });
  }
}

export function gitFolderOf(worktree: string): string | undefined {
  const repository = unlessUnreachable(() => findRepository(worktree, {}));
  return repository && HOST_DISK.realPath(repository.gitFolder);
}

/** The index of each repository that holds some of `paths`, with their names in it. */
export function indexesOver(paths: readonly string[]): { index: GitIndex; names: string[] }[] {
  const byWorktree = new Map<string, string[]>();
  for (const path of paths) {
    const worktree = folderHolding(".git", dirname(path));
    if (worktree && !byWorktree.has(worktree)) byWorktree.set(worktree, []);
    if (worktree) byWorktree.get(worktree)?.push(relative(worktree, path));
  }
  return [...byWorktree].flatMap(([worktree, names]) => {
    const folder = gitFolderOf(worktree);
    const file = folder && join(folder, "index");
    return file && entryAt(file)?.isFile() ? { index: new GitIndex(worktree, file), names } : [];
  });
}

/**
 * Marks hidden files in the real index, for a command that has no overlay to show it another. Gives the function
 * that takes the marks out. They are noted first, so that the next such command takes out what a crash left.
 */
export function markInPlace(hidden: readonly string[], stateFolder: string): () => void {
  const undoings = indexesOver(hidden).map(({ index, names }) => {
    const note = join(stateFolder, `sandbox/marked/${secureFileKey(index.file)}.json`);
    const unmarked = index.unmarked(names);
    const ours = [...new Set([...unmarked, ...(readStored<{ names: string[] }>(note, FORMAT)?.names ?? [])])];
    if (ours.length === 0) return () => {};
    writeStored(note, FORMAT, { names: ours });
    // Another git may hold the index's lock. Without the marks git refuses to add the files, which loses nothing.
    unlessUnreachable(() => index.mark(unmarked));
    return () => {
      if (entryAt(index.file)?.isFile()) index.unmark(ours);
      rmSync(note, { force: true });
    };
  });
  return () => {
    for (const undo of undoings.splice(0)) unlessUnreachable(undo);
  };
}
