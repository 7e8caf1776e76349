import { existsSync } from "node:fs";
import { dirname, resolve } from "node:path";
import type { Effect } from "../model/effect.ts";
import { configChange } from "./config.ts";
import { pathIn, pointerIn } from "./finder.ts";

// What the paths inside a git folder mean. Rules go by names, and there a name alone would mislead.

const SUBMODULE =
  /^modules\/.+?\/(?=(?:config[.\w]*|commondir|hooks|refs|logs|objects|rebase-\w+|sequencer|[A-Z_]+)(?:\/|$))/;
const WORKTREE = /^worktrees\/[^/]+\//;
/** What git makes and removes in the course of its work. None of it is history. */
const PASSING =
  /\.lock$|^(?:[A-Z]+_[A-Z_]+|rebase-merge|rebase-apply|sequencer|rr-cache|gc\.\w+|shallow|sharedindex\.\w+|objects\/info|refs\/(?:bisect|rewritten))(?:\/|$)/;
const COMMON_FOLDER = "../..";

/** A path inside a git folder. */
export interface GitPath {
  readonly folder: string;
  /** The path below the folder, or below the part of it that belongs to one submodule or worktree. */
  readonly inner: string;
  readonly part: "main" | "submodule" | "worktree";
}

/** The folder that linked worktrees share may be a bare repository, such as `app.git`. */
export function locateInGit(path: string): GitPath | undefined {
  for (let end = path.lastIndexOf(".git/"); end > 0; end = path.lastIndexOf(".git/", end - 1)) {
    const folder = path.slice(0, end + 4);
    if (!folder.endsWith("/.git") && !existsSync(`${folder}/worktrees`)) continue;
    const below = path.slice(end + 5);
    const part = SUBMODULE.test(below) ? "submodule" : WORKTREE.test(below) ? "worktree" : "main";
    return { folder, part, inner: below.replace(part === "submodule" ? SUBMODULE : WORKTREE, "") };
  }
  return undefined;
}

/** What an entry of a git folder is, as far as deleting it goes. */
export function roleOf({ inner, part }: GitPath): "passing" | "object" | "ref" | "other" {
  if (PASSING.test(inner)) return "passing";
  if (inner.startsWith("objects/")) return "object";
  return part === "worktree" || /^(refs|logs|reftable)\/|^worktrees(\/[^/]+)?$/.test(inner) ? "ref" : "other";
}

export function isGitObject(path: string): boolean {
  return /^objects\/(\w\w\/|pack\/.*\.pack$)/.test(locateInGit(path)?.inner ?? "");
}

/** Whether a path belongs to git's record of a linked worktree that is still there. */
export function isRecordOfLiveWorktree(path: string): boolean {
  const [record] = (path.includes(".git/worktrees/") && /^.*\.git\/worktrees\/[^/]+/.exec(path)) || [];
  const place = record && locateInGit(path);
  if (!place || roleOf(place) !== "ref" || /^(locked$|refs\/|logs\/refs\/)/.test(place.inner)) return false;
  return existsSync(pathIn(`${record}/gitdir`) ?? "");
}

/** The files that can make git run code, or lead it to another folder, and that git's daily work writes too. */
export function isGitSetting(path: string): boolean {
  if (!/\/(\.git|config|config\.worktree|commondir)$/.test(path)) return false;
  return path.endsWith("/.git") || /^(config|config\.worktree|commondir)$/.test(locateInGit(path)?.inner ?? "");
}

/** The text that a new worktree's `commondir` must have. */
export function knownContentOf(path: string): string | undefined {
  return path.endsWith("/commondir") && locateInGit(path)?.part === "worktree" ? `${COMMON_FOLDER}\n` : undefined;
}

/** Harmless, but it still needs permission to write in that repository. */
export function ordinaryWrite(path: string): Effect {
  return { op: "write", target: `${locateInGit(path)?.folder ?? path}/HEAD` };
}

/** It can make git run code, so it is judged as git's config is. */
export function protectedWrite(path: string): Effect {
  const target = `${locateInGit(path)?.folder ?? path}/config`;
  return { op: "write", target, onLink: true, source: path };
}

/** A new `hooks` folder and its samples, which `git init` makes, run nothing. */
export function isInertHook(path: string, isFolder: boolean): boolean {
  return (isFolder ? /^hooks$/ : /^hooks\/[^/]+\.sample$/).test(locateInGit(path)?.inner ?? "");
}

/** What to judge when one of the files of `isGitSetting` gets new content. `before` is absent for a new one. */
export function effectOfSetting(path: string, before: Buffer | undefined, content: Buffer): Effect {
  const text = content.toString().trimEnd();
  const place = locateInGit(path);
  let change = "protected";
  if (path.endsWith("/.git")) change = !before && pointsToPart(path, text) ? "harmless" : change;
  else if (place?.inner === "commondir") change = `${text}\n` === knownContentOf(path) ? "harmless" : change;
  else change = configChange(before, content, place?.part === "submodule");
  if (change === "redirects")
    return { op: "unknown", target: path, why: "It changes or removes the address of a git remote.", alwaysAsk: true };
  return change === "harmless" ? ordinaryWrite(path) : protectedWrite(path);
}

/** The git folder into which a `.git` file with this text leads, if it is that of a worktree or submodule. */
export function folderBehind(path: string, text: string): string | undefined {
  return /^(.*?\/\.git)\/(?:worktrees|modules)\//s.exec(resolve(dirname(path), pointerIn(text) ?? ""))?.[1];
}

/** The `.git` file of a new worktree or submodule, whose config is itself protected. */
function pointsToPart(path: string, text: string): boolean {
  const target = pointerIn(text);
  const isPlain = target !== undefined && !/[\r\n]|[^./]\/\.\.(\/|$)/.test(target);
  return isPlain && /\/\.git\/(worktrees\/[^/]+|modules\/.+)$/.test(resolve(dirname(path), target));
}
