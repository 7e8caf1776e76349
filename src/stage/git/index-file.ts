import { constants, copyFileSync, existsSync } from "node:fs";
import { join } from "node:path";
import { readGit } from "../../system/git.ts";
import { repositoryOf } from "./repository.ts";

// Editors and prompts run `git status` all the time, and it rewrites the index to refresh the file times in it.

const copyIn = (stageFolder: string): string => join(stageFolder, "index-before");

/** Keeps the index as a run found it. */
export function noteIndex(project: string, stageFolder: string): void {
  const repository = repositoryOf(project);
  const index = repository && join(repository.own, "index");
  if (index && existsSync(index)) copyFileSync(index, copyIn(stageFolder), constants.COPYFILE_FICLONE);
}

/** Whether the real index at `path` still lists what the run found in it. */
export function wasOnlyRefreshed(path: string, project: string, stageFolder: string): boolean {
  const repository = repositoryOf(project);
  if (!repository || path !== join(repository.own, "index") || !existsSync(copyIn(stageFolder))) return false;
  const [before, now] = [copyIn(stageFolder), path].map((index) =>
    readGit(repository.worktree, ["ls-files", "--stage", "-z"], { variables: { GIT_INDEX_FILE: index } })?.join("\0"),
  );
  return before !== undefined && before === now;
}
