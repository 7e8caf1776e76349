import { execFileSync } from "node:child_process";
import {
  copyFileSync,
  existsSync,
  readdirSync,
  readFileSync,
  rmSync,
  statSync,
  utimesSync,
  writeFileSync,
} from "node:fs";
import { basename, dirname, join, relative } from "node:path";
import { isWithin } from "../../model/paths.ts";
import { entryAt } from "../../system/entries.ts";
import { findRepository } from "../../system/git.ts";
import { type Environment, folderHolding } from "../../system/places.ts";
import { systemProgram } from "../programs.ts";
import { HOST_DISK, unlessUnreachable } from "./host-disk.ts";
import type { Layer } from "./mounts.ts";
import { isWithinAny } from "./plan.ts";

/** Nothing that a repository's settings name may run. */
const INERT = ["core.fsmonitor=false", "core.hooksPath=/dev/null", "core.splitIndex=false"].flatMap((each) => [
  "-c",
  each,
]);

/** A copy of a repository's index in which the hidden files are marked skip-worktree. */
export interface MarkedIndex {
  readonly worktree: string;
  readonly index: string;
  readonly copy: string;
  readonly names: readonly string[];
}

/** Keeps git from taking what the sandbox hides for something that was deleted. */
export class GitView {
  readonly #folder: string;
  readonly #env: Environment;
  readonly #known = new Map<string, { readonly key: string; readonly marked: MarkedIndex | undefined }>();
  #made = 0;

  constructor(folder: string, env: Environment) {
    this.#folder = folder;
    this.#env = env;
  }

  /** One for each repository that tracks some of `hidden`. */
  markedIndexes(hidden: readonly string[]): MarkedIndex[] {
    const byWorktree = new Map<string, string[]>();
    for (const path of hidden) {
      const worktree = folderHolding(".git", dirname(path));
      if (worktree) byWorktree.set(worktree, [...(byWorktree.get(worktree) ?? []), path]);
    }
    return [...byWorktree].flatMap(([worktree, paths]) => this.#markedIndex(worktree, paths) ?? []);
  }

  /** Takes the marks out of an index that the command wrote, so that they never reach the real one. */
  unmark({ worktree, index, names }: MarkedIndex, layers: readonly Layer[]): void {
    const layer = layers.find(({ root }) => isWithin(index, root));
    const staged = layer && layer.upper + index.slice(layer.root.length);
    if (!staged || !entryAt(staged)?.isFile() || HOST_DISK.realPath(staged) !== staged) return;
    const copy = this.#copyOf(staged);
    const marked = this.#tagged("S", worktree, copy, names);
    if (marked.length > 0) {
      this.#git(worktree, copy, ["update-index", "--no-skip-worktree", "-z", "--stdin"], marked);
      copyFileSync(copy, staged);
    }
    rmSync(copy);
  }

  /** Stand-ins that lock each worktree of the project's repository that is out of sight: git would prune it. */
  worktreeLocks(project: string, roots: readonly string[]): [path: string, source: string][] {
    const own = gitFolderOf(project);
    const list = own && (basename(dirname(own)) === "worktrees" ? dirname(own) : join(own, "worktrees"));
    if (!list || !existsSync(list)) return [];
    const reason = join(this.#folder, "locked");
    if (!existsSync(reason)) writeFileSync(reason, "It lies outside Ambit's sandbox\n");
    return readdirSync(list)
      .map((name) => join(list, name))
      .filter((entry) => entryAt(entry)?.isDirectory())
      .filter((entry) => !isWithinAny(firstLine(join(entry, "gitdir")), roots))
      .map((entry) => [join(entry, "locked"), reason]);
  }

  #markedIndex(worktree: string, hidden: readonly string[]): MarkedIndex | undefined {
    const gitFolder = gitFolderOf(worktree);
    const index = gitFolder && join(gitFolder, "index");
    const stats = index ? entryAt(index) : undefined;
    if (!index || !stats?.isFile() || !systemProgram("git", this.#env)) return undefined;
    const key = JSON.stringify([index, stats.ino, stats.ctimeMs, hidden]);
    const known = this.#known.get(worktree);
    if (known?.key === key) return known.marked;
    if (known?.marked) rmSync(known.marked.copy);

    // A repository that git will not read here is one that it will not change in the sandbox.
    const paths = hidden.map((path) => relative(worktree, path));
    const names = unlessUnreachable(() => this.#tagged("H", worktree, index, paths)) ?? [];
    const marked = names.length > 0 ? { worktree, index, names, copy: this.#copyOf(index) } : undefined;
    if (marked) this.#git(worktree, marked.copy, ["update-index", "--skip-worktree", "-z", "--stdin"], names);
    this.#known.set(worktree, { key, marked });
    return marked;
  }

  /** With the same time, by which git tells whether it can trust the index about a file. */
  #copyOf(index: string): string {
    const copy = join(this.#folder, `index-${this.#made++}`);
    const { atime, mtime } = statSync(index);
    copyFileSync(index, copy);
    utimesSync(copy, atime, mtime);
    return copy;
  }

  #tagged(tag: "H" | "S", worktree: string, index: string, paths: readonly string[]): string[] {
    const wanted = new Set(paths);
    const isWanted = (name: string): boolean => name !== "." && (wanted.has(name) || isWanted(dirname(name)));
    const rows = this.#git(worktree, index, ["ls-files", "-tz", "--", ...(paths.length < 200 ? paths : [])]).split(
      "\0",
    );
    return rows.flatMap((row) => (row.startsWith(tag) ? row.slice(2) : [])).filter(isWanted);
  }

  #git(worktree: string, index: string, args: readonly string[], names: readonly string[] = []): string {
    return execFileSync(systemProgram("git", this.#env) as string, [...INERT, "--literal-pathspecs", ...args], {
      cwd: worktree,
      env: { GIT_INDEX_FILE: index, GIT_NO_LAZY_FETCH: "1", GIT_ALLOW_PROTOCOL: "none" },
      input: names.map((name) => `${name}\0`).join(""),
      encoding: "utf8",
      stdio: "pipe",
      maxBuffer: Number.POSITIVE_INFINITY,
      timeout: 30_000,
    });
  }
}

function firstLine(file: string): string {
  return (unlessUnreachable(() => entryAt(file)?.isFile() && readFileSync(file, "utf8")) || "").split(
    "\n",
  )[0] as string;
}

function gitFolderOf(worktree: string): string | undefined {
  const repository = unlessUnreachable(() => findRepository(worktree, {}));
  return repository && HOST_DISK.realPath(repository.gitFolder);
}
