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
import { basename, dirname, join, resolve } from "node:path";
import { isWithin } from "../../model/paths.ts";
import type { Layer } from "../../stage/stage.ts";
import { entryAt } from "../../system/entries.ts";
import { GitIndex, gitFolderOf, indexesOver } from "./git-index.ts";
import { HOST_DISK, unlessUnreachable } from "./host-disk.ts";
import { isWithinAny } from "./paths.ts";

/** A copy of a repository's index in which the hidden files are marked. */
export interface MarkedIndex {
  readonly real: GitIndex;
  readonly copy: GitIndex;
  readonly names: readonly string[];
}

/** Makes the stand-ins that keep git from taking what an overlay hides for something that was deleted. */
export class GitView {
  readonly #folder: string;
  readonly #known = new Map<string, { readonly key: string; readonly marked: MarkedIndex | undefined }>();
  #made = 0;

  constructor(folder: string) {
    this.#folder = folder;
  }

  /** One for each repository that tracks some of `hidden`. */
  markedIndexes(hidden: readonly string[]): MarkedIndex[] {
    return indexesOver(hidden).flatMap(({ index, names }) => this.#markedIndex(index, names) ?? []);
  }

  /** Takes the marks out of an index that the command wrote, so that they never reach the real one. */
  unmark({ real, names }: MarkedIndex, layers: readonly Layer[]): void {
    const layer = layers.find(({ root }) => isWithin(real.file, root));
    const staged = layer && layer.upper + real.file.slice(layer.root.length);
    if (!staged || !entryAt(staged)?.isFile() || HOST_DISK.realPath(staged) !== staged) return;
    // On a copy, since the command may have left a lock file beside it.
    const copy = this.#copyOf(new GitIndex(real.worktree, staged));
    copy.unmark(names);
    copyFileSync(copy.file, staged);
    rmSync(copy.file);
  }

  /** Stand-ins that lock each worktree of the project's repository that is out of sight: git would prune it. */
  worktreeLocks(project: string, roots: readonly string[]): [path: string, source: string][] {
    const own = gitFolderOf(project);
    const list = own && (basename(dirname(own)) === "worktrees" ? dirname(own) : join(own, "worktrees"));
    if (!list || !entryAt(list)?.isDirectory()) return [];
    const reason = join(this.#folder, "locked");
    if (!existsSync(reason)) writeFileSync(reason, "It lies outside Ambit's sandbox\n");
    return readdirSync(list)
      .map((name) => join(list, name))
      .filter((entry) => entryAt(entry)?.isDirectory() && !isWithinAny(worktreeOf(entry), roots))
      .map((entry) => [join(entry, "locked"), reason]);
  }

  #markedIndex(real: GitIndex, hidden: readonly string[]): MarkedIndex | undefined {
    const { ino, ctimeMs } = statSync(real.file);
    const key = JSON.stringify([ino, ctimeMs, hidden]);
    const known = this.#known.get(real.file);
    if (known?.key === key) return known.marked;
    this.#known.delete(real.file);
    if (known?.marked) rmSync(known.marked.copy.file);

    const names = real.unmarked(hidden);
    const marked = names.length > 0 ? { real, names, copy: this.#copyOf(real) } : undefined;
    marked?.copy.mark(names);
    this.#known.set(real.file, { key, marked });
    return marked;
  }

  /** With the same time, by which git tells whether it can trust the index about a file. */
  #copyOf({ worktree, file }: GitIndex): GitIndex {
    const copy = join(this.#folder, `index-${this.#made++}`);
    const { atime, mtime } = statSync(file);
    copyFileSync(file, copy);
    utimesSync(copy, atime, mtime);
    return new GitIndex(worktree, copy);
  }
}

function worktreeOf(entry: string): string {
  const pointer = join(entry, "gitdir");
  const text = unlessUnreachable(() => entryAt(pointer)?.isFile() && readFileSync(pointer, "utf8"));
  return resolve(entry, text ? text.trim() : "/");
}
