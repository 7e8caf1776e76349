import { readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { isWithin } from "../../model/paths.ts";
import { entryAt } from "../../system/entries.ts";
import { uncommittedFiles } from "../../system/git.ts";
import type { Environment } from "../../system/places.ts";
import { type Change, entriesPut } from "../changes.ts";
import type { GitUse } from "./commands.ts";
import { type Repository, readGit, repositoryOf } from "./read.ts";

const MOVES_HEAD = /\t(checkout|merge|rebase|pull|reset|cherry-pick|revert|am)\b/;

/**
 * Tells files that git took out of the working tree, and can bring back, from files that something else deleted.
 * Such a file has left the index, and was either committed as it stood or has gone into a new stash.
 */
export class GitRemovals {
  readonly #staged = new Map<string, string>();
  readonly #changes: readonly Change[];
  readonly #use: GitUse;
  readonly #env: Environment;
  readonly #byWorktree = new Map<string, ReadonlySet<string>>();

  constructor(changes: readonly Change[], use: GitUse, env: Environment) {
    for (const { path, staged, now } of entriesPut(changes)) {
      if (now.isFile() && /\/(index|HEAD|stash)$/.test(path)) this.#staged.set(path, staged);
    }
    this.#changes = changes;
    this.#use = use;
    this.#env = env;
  }

  /** The files that git removed from the working tree which holds `path`. */
  around(path: string): ReadonlySet<string> {
    const repository = this.#staged.size > 0 ? repositoryOf(dirname(path)) : undefined;
    if (!repository) return new Set();
    const removed = this.#byWorktree.get(repository.worktree) ?? new Set(this.#removedFrom(repository));
    this.#byWorktree.set(repository.worktree, removed);
    return removed;
  }

  /** Whether `git worktree remove` took a worktree away, with nothing uncommitted in it. */
  isRemovedWorktree(folder: string): boolean {
    const repository = this.#use.removesRefs && entryAt(join(folder, ".git"))?.isFile() && repositoryOf(folder);
    if (!repository || repository.own === repository.common) return false;
    const isUnregistered = this.#changes.some(({ kind, path }) => kind === "delete" && isWithin(repository.own, path));
    return isUnregistered && uncommittedFiles(folder, this.#env)?.size === 0;
  }

  #removedFrom(repository: Repository): string[] {
    const { worktree, own } = repository;
    if (!this.#use.removesFiles && !this.#movedHead(own)) return [];
    const index = this.#staged.get(join(own, "index")) ?? join(own, "index");
    const tracked = (env = {}): string[] | undefined =>
      readGit(worktree, ["ls-files", "-z"], env)?.map((name) => join(worktree, name));
    const [before, after, uncommitted] = [
      tracked(),
      tracked({ GIT_INDEX_FILE: index }),
      uncommittedFiles(worktree, this.#env),
    ];
    if (!before || !after || !uncommitted) return [];
    const stillTracked = new Set(after);
    return [...before.filter((file) => !uncommitted.has(file)), ...this.#stashed(repository)].filter(
      (file) => !stillTracked.has(file),
    );
  }

  /** Git that a script started shows in the lines that the run added to the reflog. */
  #movedHead(gitFolder: string): boolean {
    const log = join(gitFolder, "logs/HEAD");
    const staged = this.#staged.get(log);
    return staged !== undefined && MOVES_HEAD.test(readFileSync(staged).toString("utf8", entryAt(log)?.size));
  }

  #stashed({ worktree, common }: Repository): string[] {
    const ref = this.#staged.get(join(common, "refs/stash"));
    const commit = ref && /^[0-9a-f]+$/m.exec(readFileSync(ref, "utf8"))?.[0];
    if (!ref || !commit) return [];
    const env = { GIT_ALTERNATE_OBJECT_DIRECTORIES: JSON.stringify(join(ref, "../../objects")) };
    // A stash's third parent holds its untracked files.
    return [commit, `${commit}^3`]
      .flatMap((tree) => readGit(worktree, ["ls-tree", "-r", "--name-only", "-z", tree], env) ?? [])
      .map((name) => join(worktree, name));
  }
}
