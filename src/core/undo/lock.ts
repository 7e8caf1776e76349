import { join } from "node:path";
import { AmbitError, messageOf } from "../model/errors.ts";
import { acquireLock } from "../os/lock.ts";
import { projectStoreOf } from "./project-store.ts";

const PATIENCE_MS = 120_000;

/** Runs `work` while nobody else restores files in the project. */
export async function withProjectLock<T>(stateFolder: string, project: string, work: () => T | Promise<T>): Promise<T> {
  const lock = join(projectStoreOf(stateFolder, project), "restore.lock");
  const release = await acquireLock(lock, { signal: AbortSignal.timeout(PATIENCE_MS) }).catch((error) => {
    throw new AmbitError(`Files cannot be restored while another process holds ${lock}: ${messageOf(error)}.`);
  });
  try {
    return await work();
  } finally {
    release();
  }
}
