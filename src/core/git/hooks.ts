import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { AmbitError } from "../model/errors.ts";
import { isWithin, selfAndAbove } from "../model/paths.ts";
import { entryAt, namesIn } from "../os/entries.ts";
import { realPathOrItself } from "../os/resolve.ts";
import { pathIn } from "./finder.ts";
import { locateInGit } from "./folder.ts";
import { readGit } from "./git.ts";

// Which files git runs as hooks, now or once `core.hooksPath` names their folder.

const USUAL_FOLDER = /^.*?\/\.(husky|githooks)(?=\/|$)/s;

/** The `.husky` or `.githooks` folder that holds a path. */
export function usualHookFolderOf(path: string): string | undefined {
  return USUAL_FOLDER.exec(path)?.[0];
}

/** Whether a path is a file of a git folder's own `hooks`. */
export function isHookInGit(path: string): boolean {
  return /^hooks\/./.test(locateInGit(path)?.inner ?? "");
}

/** The folders to which the repositories around a path have moved their hooks. */
export function movedHooksAround(path: string, home: string): string[] {
  return repositoriesAround(path).flatMap(({ top, gitFolder }) =>
    [`${gitFolder}/config`, `${home}/.gitconfig`, `${home}/.config/git/config`].flatMap((file) => {
      const folder = pathIn(file, "hooksPath", top);
      return folder ? realPathOrItself(folder) : [];
    }),
  );
}

/** Whether git runs nothing in a folder: its repository has no hooks, moved or installed, that could lead there. */
export function isIdleHookFolder(folder: string, home: string): boolean {
  const [nearest] = repositoriesAround(folder);
  const hooks = `${nearest?.gitFolder}/hooks`;
  const isInstalled = (name: string): boolean => !name.endsWith(".sample");
  if (!nearest || (entryAt(hooks) && namesIn(hooks).some(isInstalled))) return false;
  return !movedHooksAround(folder, home).some((moved) => isWithin(moved, nearest.top) || isWithin(folder, moved));
}

/** A config file with `core.hooksPath` set to `value`, or without it for "". */
export function withHooksPath(config: Buffer, value: string): Buffer {
  const folder = mkdtempSync(join(tmpdir(), "ambit-config-"));
  try {
    const file = join(folder, "config");
    writeFileSync(file, config);
    const change = value ? ["--replace-all", "--", "core.hooksPath", value] : ["--unset-all", "core.hooksPath"];
    // Unsetting a key that is not there fails too.
    if (!readGit("/", ["config", "--file", file, ...change]) && value)
      throw new AmbitError("Git could not set core.hooksPath in this repository's config.");
    return readFileSync(file);
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}

/** Nearest first. A linked worktree has the settings and hooks of its main repository. */
function repositoriesAround(path: string): { top: string; gitFolder: string }[] {
  return [...selfAndAbove(dirname(path))].flatMap((top) => {
    if (!entryAt(`${top}/.git`)) return [];
    const own = pathIn(`${top}/.git`) ?? `${top}/.git`;
    return { top, gitFolder: pathIn(`${own}/commondir`) ?? own };
  });
}
