import { join } from "node:path";
import { fileKey } from "../../system/file-key.ts";
import { acquireLock } from "../../system/lock.ts";
import { repositoryOf } from "./repository.ts";

const PATIENCE_MS = 60_000;

/**
 * Each overlay has its own copy of git's lock files, so two staged commits would not see each other. Writers of one
 * repository therefore run one after another. One that has waited too long goes ahead, and is held if it conflicts.
 */
export async function takeGitTurn(stateFolder: string, project: string): Promise<() => void> {
  const lock = join(stateFolder, "stages/locks", `${fileKey(repositoryOf(project)?.common ?? project)}.git`);
  const signal = AbortSignal.timeout(PATIENCE_MS);
  return acquireLock(lock, { signal }).catch((error) => {
    if (!signal.aborted) throw error;
    return () => {};
  });
}
