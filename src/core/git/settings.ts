import { resolve } from "node:path";
import { reachableTarget } from "../os/entries.ts";
import { birthIdentity, settledStates } from "../os/identity.ts";
import type { Environment } from "../os/places.ts";
import { StateCache } from "../os/state-cache.ts";
import type { GitSetting, Repository } from "../shell/surroundings.ts";
import { PASSED_VARIABLES, readGit } from "./git.ts";

type Folders = Pick<Repository, "root" | "gitFolder" | "sharedFolder">;

interface ReadSetting extends GitSetting {
  readonly file: string;
}

/** The git that `readGit` finds first, and its own settings. Where another build keeps them is not known. */
const [SYSTEM_GIT, SYSTEM_CONFIG] = ["/usr/bin/git", "/etc/gitconfig"];
const INCLUDES = /^include(?:if)?\./;

const byRoot = new StateCache<ReadSetting[] | undefined>();

/**
 * A repository's settings as git reads them. Starting git costs as much as fifty decisions, so its answer is kept while
 * no file that it rests on changes. An answer that rests on any other file, as by an include, is not kept.
 */
export function settingsOf(folders: Folders, env: Environment): readonly GitSetting[] | undefined {
  const { root, gitFolder, sharedFolder } = folders;
  const own = `${sharedFolder}/config`;
  const configs = [...generalConfigs(env).map((file) => resolve(root, file)), own, `${gitFolder}/config.worktree`];
  // Git passes over a repository that lacks one of its parts, and reads the one around it.
  const files = [SYSTEM_GIT, ...configs, `${gitFolder}/HEAD`, `${gitFolder}/commondir`];
  const parts = ["objects", "refs"].map((name) => birthIdentity(reachableTarget(`${sharedFolder}/${name}`)));
  const entries = files.map(reachableTarget);
  const states = process.platform === "linux" && entries[0] ? settledStates(entries) : undefined;
  const state = states && [states, ...parts, gitFolder, ...PASSED_VARIABLES.map((name) => env[name])].join("\0");

  const isWatched = ({ key, file }: ReadSetting): boolean =>
    entries[files.indexOf(file)] !== undefined && !INCLUDES.test(key);
  const mayKeep = (settings: readonly ReadSetting[] = []): boolean =>
    settings.every(isWatched) && settings.some(({ file }) => file === own);
  return byRoot.get(root, state, () => readSettings(root, env), mayKeep);
}

function generalConfigs({ HOME, XDG_CONFIG_HOME, GIT_CONFIG_GLOBAL, GIT_CONFIG_SYSTEM }: Environment): string[] {
  const users = [`${XDG_CONFIG_HOME || `${HOME}/.config`}/git/config`, `${HOME}/.gitconfig`];
  return [GIT_CONFIG_SYSTEM ?? SYSTEM_CONFIG, ...(GIT_CONFIG_GLOBAL === undefined ? users : [GIT_CONFIG_GLOBAL])];
}

function readSettings(root: string, env: Environment): ReadSetting[] | undefined {
  const rows = readGit(root, ["config", "-z", "--list", "--show-scope", "--show-origin"], { env });
  return rows?.flatMap((scope, index) => {
    if (index % 3 !== 0 || scope === "command") return [];
    const file = resolve(root, rows[index + 1]?.slice("file:".length) ?? "");
    const [key = "", ...lines] = (rows[index + 2] ?? "").split("\n");
    return { key, value: lines.join("\n"), local: scope === "local" || scope === "worktree", file };
  });
}
