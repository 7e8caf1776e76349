import { readdirSync } from "node:fs";
import { join, resolve } from "node:path";
import { reachableTarget } from "../os/entries.ts";
import { type Environment, homeFolder } from "../os/places.ts";
import type { Change, GitSetting, Repository } from "../shell/surroundings.ts";
import { type GitOptions, readGit } from "./git.ts";
import { settingsOf } from "./settings.ts";

const TRUNKS = ["refs/heads/main", "refs/heads/master", "refs/remotes/origin/HEAD"];

/** Asks git, and keeps each answer. The repository may be hostile, so nothing that its config names is run. */
export class GitRepository implements Repository {
  readonly root: string;
  readonly gitFolder: string;
  readonly sharedFolder: string;
  readonly #env: Environment;
  readonly #answers = new Map<string, string[] | undefined>();
  #settings: { readonly all: readonly GitSetting[] | undefined } | undefined;

  constructor(root: string, gitFolder: string, env: Environment) {
    this.root = root;
    this.gitFolder = gitFolder;
    this.sharedFolder = gitFolder.replace(/\/worktrees\/[^/]+$/, "");
    this.#env = env;
  }

  changes(): Change[] | undefined {
    return this.#status()
      ?.map((row) => ({
        path: resolve(this.root, row.slice(3)),
        staged: !" ?D".includes(row.charAt(0)),
        unstaged: !" ?D".includes(row.charAt(1)),
        untracked: row.startsWith("?"),
      }))
      .filter((change) => change.staged || change.unstaged || change.untracked);
  }

  /** Whether the files are known to be those of `HEAD`. Unlike in `changes`, a deleted file counts. */
  isClean(): boolean {
    return this.#status()?.length === 0;
  }

  #status(): string[] | undefined {
    const settings = this.#withoutFilters();
    const status = "status -z --porcelain --untracked-files=all --no-renames --ignore-submodules=dirty";
    return settings && this.#ask(status, settings);
  }

  /** To compare a file git would run its filter, and in a submodule one of that other repository's. */
  #withoutFilters(): GitOptions["settings"] {
    const filters = this.settings()?.filter(({ key }) => key.startsWith("filter."));
    return filters && Object.fromEntries(filters.map(({ key }) => [key, ""]));
  }

  tracked(): string[] | undefined {
    return this.#paths("ls-files -z");
  }

  strays(which: "untracked" | "ignored"): string[] | undefined {
    return this.#paths(`ls-files -z --others --directory --exclude-standard${which === "ignored" ? " --ignored" : ""}`);
  }

  settings(): readonly GitSetting[] | undefined {
    this.#settings ??= { all: settingsOf(this, this.#env) };
    return this.#settings.all;
  }

  hooks(): string[] {
    const chosen = this.settings()?.findLast(({ key }) => key === "core.hookspath")?.value;
    const folder = chosen
      ? resolve(this.root, chosen.replace(/^~(?=\/)/, homeFolder(this.#env)))
      : join(this.sharedFolder, "hooks");
    return reachableTarget(folder)?.isDirectory()
      ? readdirSync(folder).filter((name) => !name.endsWith(".sample"))
      : [];
  }

  isKeptElsewhere(branch: string): boolean {
    const question = `rev-list -1 refs/heads/${branch} --not --exclude=${branch} --branches --remotes --tags --`;
    if (!/^[\w./+@-]+$/.test(branch)) return false;
    return (
      this.#ask(question)?.length === 0 || TRUNKS.some((trunk) => this.#isSquashedInto(trunk, `refs/heads/${branch}`))
    );
  }

  /** A squash leaves a branch's commits behind, but each file that it changed is the same on the trunk. */
  #isSquashedInto(trunk: string, branch: string): boolean {
    const differing = (range: string): string[] | undefined => this.#ask(`diff-tree -r -z --name-only ${range} --`);
    const changed = trunk === branch ? undefined : differing(`--merge-base ${trunk} ${branch}`);
    const left = changed && differing(`${trunk} ${branch}`);
    return left !== undefined && new Set([...left, ...(changed ?? [])]).size === left.length + (changed?.length ?? 0);
  }

  stashes(): string[][] | undefined {
    const rows = this.#ask("stash list -z --format=tformat:/ --name-only --no-renames --diff-merges=first-parent");
    if (!rows) return undefined;
    const stashes: string[][] = [];
    for (const row of rows) {
      if (row === "/") stashes.push([]);
      else stashes.at(-1)?.push(join(this.root, row.replace(/^\n/, "")));
    }
    return stashes;
  }

  filesNamedBy(folder: string, args: readonly string[]): string[] | undefined {
    const settings = this.#withoutFilters();
    const names = settings && readGit(this.root, ["-C", folder, ...args], { env: this.#env, settings });
    return names && [...new Set(names)].map((name) => join(this.root, name));
  }

  #paths(question: string): string[] | undefined {
    return this.#ask(question)?.map((name) => join(this.root, name));
  }

  #ask(question: string, settings?: GitOptions["settings"]): string[] | undefined {
    if (!this.#answers.has(question)) {
      this.#answers.set(question, readGit(this.root, question.split(" "), { env: this.#env, settings }));
    }
    return this.#answers.get(question);
  }
}
