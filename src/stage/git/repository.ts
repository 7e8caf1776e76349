import { findRepository, sharedFolderOf } from "../../system/git.ts";

export interface Repository {
  readonly worktree: string;
  /** Holds this worktree's `HEAD` and index. */
  readonly own: string;
  /** Holds the objects and refs, which linked worktrees share. */
  readonly common: string;
}

export function repositoryOf(folder: string): Repository | undefined {
  const found = findRepository(folder, {});
  if (!found) return undefined;
  return { worktree: found.root, own: found.gitFolder, common: sharedFolderOf(found.gitFolder) };
}
