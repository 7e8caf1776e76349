import { readdirSync, readFileSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import { isWithin } from "../model/paths.ts";
import { reachableTarget } from "../os/entries.ts";
import { onDisk } from "../os/file-name.ts";
import { type Environment, homeFolder } from "../os/places.ts";
import type { Change, GitSetting, Repository } from "../shell/surroundings.ts";

const TIMEOUT_MS = 10_000;
const SYSTEM_PATH = "/usr/bin:/usr/local/bin:/bin:/run/current-system/sw/bin";
/** With these, reading runs nothing that a repository names, so it does not matter whose it is. */
const INERT_SETTINGS = {
  "core.fsmonitor": "false",
  "core.hooksPath": "/dev/null",
  "log.showSignature": "false",
  "safe.directory": "*",
};
const PASSED_VARIABLES = ["HOME", "XDG_CONFIG_HOME", "GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM", "GIT_CONFIG_NOSYSTEM"];

/** The absolute paths with uncommitted content in the repository around `folder`, untracked files included. */
export function uncommittedFiles(folder: string, env: Environment): ReadonlySet<string> | undefined {
  const changes = findRepository(folder, env)?.changes();
  return changes && new Set(changes.map((change) => change.path));
}

/** Looks upwards from a real path as git does, without starting git. */
export function findRepository(start: string, env: Environment): Repository | undefined {
  for (let folder = start; ; folder = dirname(folder)) {
    const marker = `${folder}/.git`;
    const found = reachableTarget(marker);
    if (found?.isDirectory()) return new GitRepository(folder, marker, env);
    if (found?.isFile()) {
      const pointer = readFileSync(onDisk(marker), "utf8").replace("gitdir:", "").trim();
      return new GitRepository(folder, resolve(folder, pointer), env);
    }
    if (
      reachableTarget(`${folder}/HEAD`) &&
      (reachableTarget(`${folder}/objects`) || reachableTarget(`${folder}/commondir`))
    ) {
      return new GitRepository(basename(folder) === ".git" ? dirname(folder) : folder, folder, env);
    }
    if (folder === "/") return undefined;
  }
}

/** Asks git, and keeps each answer. The repository may be hostile, so nothing that its config names is run. */
class GitRepository implements Repository {
  readonly root: string;
  readonly gitFolder: string;
  readonly sharedFolder: string;
  readonly #env: Environment;
  readonly #answers = new Map<string, string[] | undefined>();

  constructor(root: string, gitFolder: string, env: Environment) {
    this.root = root;
    this.gitFolder = gitFolder;
    this.sharedFolder = sharedFolderOf(gitFolder);
    this.#env = env;
  }

  changes(): Change[] | undefined {
    // To compare a file git would run its filter, and in a submodule one of that other repository's.
    const filters = this.settings()?.filter(({ key }) => key.startsWith("filter."));
    const status = "status -z --porcelain --untracked-files=all --no-renames --ignore-submodules=dirty";
    const rows = filters && this.#ask(status, Object.fromEntries(filters.map(({ key }) => [key, ""])));
    return rows
      ?.map((row) => ({
        path: resolve(this.root, row.slice(3)),
        staged: !" ?D".includes(row.charAt(0)),
        unstaged: !" ?D".includes(row.charAt(1)),
        untracked: row.startsWith("?"),
      }))
      .filter((change) => change.staged || change.unstaged || change.untracked);
  }

  tracked(): string[] | undefined {
    return this.#paths("ls-files -z");
  }

  strays(which: "untracked" | "ignored"): string[] | undefined {
    return this.#paths(`ls-files -z --others --directory --exclude-standard${which === "ignored" ? " --ignored" : ""}`);
  }

  settings(): GitSetting[] | undefined {
    const rows = this.#ask("config -z --list --show-scope");
    return rows?.flatMap((scope, index) => {
      if (index % 2 === 1 || scope === "command") return [];
      const [key = "", ...lines] = (rows[index + 1] ?? "").split("\n");
      return { key, value: lines.join("\n"), local: scope === "local" || scope === "worktree" };
    });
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
    return /^[\w./+@-]+$/.test(branch) && this.#ask(question)?.length === 0;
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

/** The folder with the objects and refs, which linked worktrees share. */
export function sharedFolderOf(gitFolder: string): string {
  return gitFolder.replace(/\/worktrees\/[^/]+$/, "");
}

interface GitOptions {
  /** The user's environment, for where git and its settings are. */
  readonly env?: Environment;
  readonly settings?: Readonly<Record<string, string>>;
  readonly variables?: Environment;
  readonly input?: string | Buffer;
}

/** The NUL-separated output of a git command that only reads; `undefined` if it fails. */
export function readGit(cwd: string, args: readonly string[], options: GitOptions = {}): string[] | undefined {
  return readGitBytes(cwd, args, options)?.toString().split("\0").filter(Boolean);
}

export function readGitBytes(cwd: string, args: readonly string[], options: GitOptions = {}): Buffer | undefined {
  const { status, stdout } = process.getBuiltinModule("node:child_process").spawnSync("git", args, {
    cwd,
    env: gitEnvironment(cwd, options),
    input: options.input,
    stdio: ["pipe", "pipe", "ignore"],
    timeout: TIMEOUT_MS,
    maxBuffer: 1 << 28,
  });
  return status === 0 ? stdout : undefined;
}

function gitEnvironment(cwd: string, { env = {}, settings, variables }: GitOptions): Environment {
  // A `git` that an agent could have put on the path must not be the one that answers.
  const path = (env.PATH ?? "")
    .split(":")
    .filter((folder) => folder.startsWith("/") && !isWithin(folder, cwd) && !folder.includes("/node_modules/"));
  const pairs = Object.entries({ ...settings, ...INERT_SETTINGS });
  return Object.fromEntries([
    ...PASSED_VARIABLES.map((name) => [name, env[name]]),
    ...Object.entries(variables ?? {}),
    ["PATH", [SYSTEM_PATH, ...path].join(":")],
    ["GIT_OPTIONAL_LOCKS", "0"],
    // No transport is allowed, so a partial clone cannot fetch what it lacks.
    ["GIT_ALLOW_PROTOCOL", ""],
    ["GIT_CONFIG_COUNT", String(pairs.length)],
    ...pairs.flatMap(([key, value], index) => [
      [`GIT_CONFIG_KEY_${index}`, key],
      [`GIT_CONFIG_VALUE_${index}`, value],
    ]),
  ]);
}
