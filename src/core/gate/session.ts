import { existsSync, readdirSync, rmSync, statSync } from "node:fs";
import { dirname, join } from "node:path";
import { fileKey } from "../state/file-key.ts";
import { readStored, writeStored } from "../state/json-file.ts";

const VERSION = 1;
const KEPT_MS = 30 * 24 * 60 * 60 * 1000;

export const sessionFile = (stateFolder: string, kind: string, session: string): string =>
  join(stateFolder, "sessions", kind, fileKey(session));

function forgetOldSessions(folder: string): void {
  for (const name of readdirSync(folder)) {
    const age = Date.now() - (statSync(join(folder, name), { throwIfNoEntry: false })?.mtimeMs ?? Infinity);
    if (age < KEPT_MS) continue;
    for (const kind of ["start", "created"]) rmSync(join(dirname(folder), kind, name), { force: true });
  }
}

export function hasStarted(stateFolder: string, session: string): boolean {
  return existsSync(sessionFile(stateFolder, "start", session));
}

/** The folder whose policy a session keeps, wherever its agent goes. The session's first call fixes it. */
export function startFolder(stateFolder: string, session: string, cwd: string): string {
  const file = sessionFile(stateFolder, "start", session);
  const known = readStored<{ folder: string }>(file, VERSION);
  if (known) return known.folder;
  writeStored(file, VERSION, { folder: cwd });
  forgetOldSessions(dirname(file));
  return cwd;
}
