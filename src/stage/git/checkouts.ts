import { readFileSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import { isWithin } from "../../model/paths.ts";
import { entryAt } from "../../system/entries.ts";
import { readGit, uncommittedFiles } from "../../system/git.ts";
import type { Environment } from "../../system/places.ts";
import { type Change, entriesPut, type Staged } from "../changes.ts";
import type { GitUse } from "./commands.ts";
import { type Repository, repositoryOf } from "./repository.ts";

const MOVES_HEAD = /\t(checkout|merge|rebase|pull|reset|cherry-pick|revert|am)\b/;

/** What git may have done to one working tree. */
interface Checkout {
  readonly worktree: string;
  /** They have left the index, and were either committed as they stood or have gone into a new stash. */
  readonly removed: ReadonlySet<string>;
  /** They are in the index, or were in a stash. */
  readonly held: ReadonlySet<string>;
}

/** Tells the files that git took out of a working tree, or brought into it, from those that something else did. */
export class GitCheckouts {
  readonly #staged = new Map<string, string>();
  readonly #changes: readonly Change[];
  readonly #use: GitUse;
  readonly #env: Environment;
  readonly #byFolder = new Map<string, Checkout | undefined>();
  readonly #byWorktree = new Map<string, Checkout | undefined>();

  constructor(changes: readonly Change[], use: GitUse, env: Environment) {
    for (const { path, staged, now } of entriesPut(changes)) {
      if (now.isFile() && /\/(index|HEAD|stash)$/.test(path)) this.#staged.set(path, staged);
    }
    this.#changes = changes;
    this.#use = use;
    this.#env = env;
  }

  /** Whether git removed a file, and can bring it back. */
  removed(path: string): boolean {
    return this.#around(path)?.removed.has(path) ?? false;
  }

  /** Whether a file may have come out of a commit or a stash. */
  brought(path: string): boolean {
    return this.#around(path)?.held.has(path) ?? false;
  }

  /** Whether git brought a file just as a commit has it that was there before the run. */
  broughtCommitted({ path, staged, now }: Staged): boolean {
    const worktree = now.isFile() && this.brought(path) && this.#around(path)?.worktree;
    if (!worktree) return false;
    const [blob] = readGit(worktree, ["hash-object", "--no-filters", "--", staged]) ?? [];
    const search = ["log", "--all", "-1", "--no-patch", "--format=%H", `--find-object=${blob?.trim()}`];
    return Boolean(blob && readGit(worktree, [...search, "--", `:(literal)${relative(worktree, path)}`])?.length);
  }

  /** Whether `git worktree remove` took a worktree away, with nothing uncommitted in it. */
  isRemovedWorktree(folder: string): boolean {
    const repository = this.#use.removesRefs && entryAt(join(folder, ".git"))?.isFile() && repositoryOf(folder);
    if (!repository || repository.own === repository.common) return false;
    const isUnregistered = this.#changes.some(({ kind, path }) => kind === "delete" && isWithin(repository.own, path));
    return isUnregistered && uncommittedFiles(folder, this.#env)?.size === 0;
  }

  #around(path: string): Checkout | undefined {
    const folder = dirname(path);
    if (this.#staged.size === 0 && !this.#use.checksOut) return undefined;
    if (this.#byFolder.has(folder)) return this.#byFolder.get(folder);
    const repository = repositoryOf(folder);
    if (repository && !this.#byWorktree.has(repository.worktree)) {
      this.#byWorktree.set(repository.worktree, this.#read(repository));
    }
    this.#byFolder.set(folder, repository && this.#byWorktree.get(repository.worktree));
    return this.#byFolder.get(folder);
  }

  #read(repository: Repository): Checkout | undefined {
    const { worktree, own } = repository;
    if (!this.#use.checksOut && !this.#movedHead(own)) return undefined;
    const tracked = (index: string): string[] | undefined =>
      readGit(worktree, ["ls-files", "-z"], { variables: { GIT_INDEX_FILE: index } })?.map((name) =>
        join(worktree, name),
      );
    const index = join(own, "index");
    const after = tracked(this.#staged.get(index) ?? index);
    if (!after) return undefined;
    const stillTracked = new Set(after);
    const gone = (tracked(index) ?? []).filter((file) => !stillTracked.has(file));
    const uncommitted = gone.length > 0 ? uncommittedFiles(worktree, this.#env) : undefined;
    const committed = gone.filter((file) => uncommitted?.has(file) === false);
    const stashed = this.#newlyStashed(repository).filter((file) => !stillTracked.has(file));
    return {
      worktree,
      removed: new Set([...committed, ...stashed]),
      held: new Set([...after, ...this.#untrackedInStashes(repository)]),
    };
  }

  /** Git that a script started shows in the lines that the run added to the reflog. */
  #movedHead(gitFolder: string): boolean {
    const log = join(gitFolder, "logs/HEAD");
    const staged = this.#staged.get(log);
    return staged !== undefined && MOVES_HEAD.test(readFileSync(staged).toString("utf8", entryAt(log)?.size));
  }

  #newlyStashed({ worktree, common }: Repository): string[] {
    const ref = this.#staged.get(join(common, "refs/stash"));
    const commit = ref && /^[0-9a-f]+$/m.exec(readFileSync(ref, "utf8"))?.[0];
    if (!ref || !commit) return [];
    const variables = { GIT_ALTERNATE_OBJECT_DIRECTORIES: JSON.stringify(join(ref, "../../objects")) };
    // A stash's third parent holds its untracked files.
    return [commit, `${commit}^3`].flatMap((tree) => filesIn(worktree, tree, variables));
  }

  #untrackedInStashes({ worktree, common }: Repository): string[] {
    if (!this.#use.stashes || !entryAt(join(common, "logs/refs/stash"))) return [];
    const parents = readGit(worktree, ["log", "-z", "--walk-reflogs", "--format=%P", "refs/stash"]) ?? [];
    return parents.flatMap((list) => list.split(" ").slice(2)).flatMap((tree) => filesIn(worktree, tree));
  }
}

function filesIn(worktree: string, tree: string, variables: Environment = {}): string[] {
  return (readGit(worktree, ["ls-tree", "-r", "--name-only", "-z", tree], { variables }) ?? []).map((name) =>
    join(worktree, name),
  );
}
