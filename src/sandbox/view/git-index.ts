import { execFileSync } from "node:child_process";
import { dirname, join, relative } from "node:path";
import { entryAt } from "../../system/entries.ts";
import { findRepository } from "../../system/git.ts";
import { folderHolding } from "../../system/places.ts";
import { systemProgram } from "../programs.ts";
import { HOST_DISK, unlessUnreachable } from "./host-disk.ts";
import { isAtOrBelow } from "./paths.ts";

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
