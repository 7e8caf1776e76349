import { join } from "node:path";
import { unlessThrown } from "../model/errors.ts";
import { type Environment, homeFolder } from "../os/places.ts";
import { findRepository } from "./finder.ts";

const SECTION = /^\s*\[([\w.-]+)(?:\s+"((?:[^"\\]|\\.)*)")?\](.*)/;
const ENTRY = /^\s*([\w-]+)\s*=\s*((?:"(?:[^"\\]|\\.)*"|\\.|[^"\\#;])*)/;

export interface ConfigEntry {
  /** The section and the name are in lower case. */
  readonly section: string;
  readonly subsection?: string;
  readonly name: string;
  readonly value: string;
}

/** The user's folder for git's settings. */
export function userGitFolder(env: Environment): string {
  return join(env.XDG_CONFIG_HOME || join(homeFolder(env), ".config"), "git");
}

/** The user's config files and those of the repository around `folder`, in git's order. Some may not exist. */
export function configFiles(folder: string, env: Environment): string[] {
  const repository = unlessThrown(() => findRepository(folder, env));
  return [
    ...(env.GIT_CONFIG_GLOBAL
      ? [env.GIT_CONFIG_GLOBAL]
      : [join(userGitFolder(env), "config"), join(homeFolder(env), ".gitconfig")]),
    ...(repository ? [join(repository.sharedFolder, "config"), join(repository.gitFolder, "config.worktree")] : []),
  ];
}

/** Reads a config file where starting git would take too long. It is not exact enough to judge a change by. */
export function configEntries(text: string): ConfigEntry[] {
  let [section, subsection]: [string, string | undefined] = ["", undefined];
  return text
    .replace(/\\\r?\n/g, "")
    .split("\n")
    .flatMap((line) => {
      const header = SECTION.exec(line);
      if (header) [section, subsection] = [(header[1] as string).toLowerCase(), header[2]];
      const [, name, value = ""] = ENTRY.exec(header?.[3] ?? line) ?? [];
      return name
        ? { section, subsection, name: name.toLowerCase(), value: value.trim().replace(/\\(.)|"/g, "$1") }
        : [];
    });
}
