import { existsSync, lstatSync, readFileSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import { entryAt, reachableTarget } from "../os/entries.ts";
import { onDisk } from "../os/file-name.ts";
import type { Environment } from "../os/places.ts";
import { locate, realPathOrItself } from "../os/resolve.ts";
import type { Repository } from "../shell/surroundings.ts";
import { GitRepository } from "./repository.ts";

/** Where the text of a `.git` file leads. */
export function pointerIn(text: string): string | undefined {
  return /^gitdir: (.+)/s.exec(text.trimEnd())?.[1];
}

/** The path that one of git's files holds: after `key =`, or else as its whole text. */
export function pathIn(file: string, key?: string, from: string = dirname(file)): string | undefined {
  if (!locate(file).stats?.isFile()) return undefined;
  const text = readFileSync(onDisk(file), "utf8");
  const setting = key && new RegExp(`^\\s*${key}\\s*=\\s*"?(.+?)"?\\s*$`, "im");
  const path = setting ? setting.exec(text)?.[1] : (pointerIn(text) ?? text.trimEnd());
  return path ? resolve(from, path) : undefined;
}

/** Looks upwards from a real path as git does, without starting git. Like git, it believes any `.git` file. */
export function findRepository(start: string, env: Environment): Repository | undefined {
  for (let folder = start; ; folder = dirname(folder)) {
    const marker = `${folder}/.git`;
    if (existsSync(onDisk(`${marker}/`))) return new GitRepository(folder, marker, env);
    if (reachableTarget(marker)?.isFile()) return new GitRepository(folder, pathIn(marker) ?? folder, env);
    const holds = (name: string): unknown => reachableTarget(`${folder}/${name}`);
    if (holds("HEAD") && (holds("objects") || holds("commondir")))
      return new GitRepository(basename(folder) === ".git" ? dirname(folder) : folder, folder, env);
    if (folder === "/") return undefined;
  }
}

/** The folder with a work tree's history, for granting access or trust: git's records must point back at `.git`. */
export function verifiedGitFolders(top: string | undefined): string[] {
  if (!top) return [];
  const dotGit = join(top, ".git");
  const claimed = pathIn(dotGit);
  if (!claimed) return lstatSync(dotGit).isDirectory() ? [dotGit] : [];
  const own = realPathOrItself(claimed);
  const pointsAt = (path: string, file: string, key?: string): boolean => {
    const back = pathIn(join(own, file), key);
    return back !== undefined && realPathOrItself(back) === path;
  };
  if (basename(dirname(own)) === "worktrees" && pointsAt(dotGit, "gitdir")) return [dirname(dirname(own))];
  return own.includes("/.git/modules/") && pointsAt(top, "config", "worktree") ? [own] : [];
}

/** The main work tree of which `top` is a linked worktree, by git's records. */
export function verifiedMainWorkTree(top: string): string | undefined {
  const [folder] = verifiedGitFolders(top);
  return folder && basename(folder) === ".git" && dirname(folder) !== top ? dirname(folder) : undefined;
}

/** The same by the word of the `.git` file alone, which anyone can write. It may only add to what is guarded. */
export function claimedMainWorkTree(top: string): string | undefined {
  const claimed = entryAt(`${top}/.git`)?.isFile() ? pathIn(`${top}/.git`) : undefined;
  return /^(.+)\/\.git\/worktrees\//s.exec(claimed ?? "")?.[1];
}

/** The absolute paths with uncommitted content in the repository around `folder`, untracked files included. */
export function uncommittedFiles(folder: string, env: Environment): ReadonlySet<string> | undefined {
  const changes = findRepository(folder, env)?.changes();
  return changes && new Set(changes.map((change) => change.path));
}
