import { existsSync, rmSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { CreatedFiles } from "../decide/created-files.ts";
import { expiredIn } from "../os/entries.ts";
import { fileKey } from "../state/file-key.ts";
import { readStored, writeStored } from "../state/json-file.ts";
import { SESSIONS } from "../state/layout.ts";
import type { SessionState } from "./context.ts";
import { SessionCalls } from "./session-calls.ts";

const sessionFile = (stateFolder: string, kind: string, session: string): string =>
  join(stateFolder, SESSIONS.path, kind, fileKey(session));

/** With a state folder, the session is shared between processes. */
export function sessionState(session: string, stateFolder: string | undefined): SessionState {
  return {
    session,
    created: new CreatedFiles(stateFolder && sessionFile(stateFolder, "created", session)),
    calls: new SessionCalls(stateFolder === undefined ? undefined : { stateFolder, session }),
    tenants: new Map(),
  };
}

export function hasStarted(stateFolder: string, session: string): boolean {
  return existsSync(sessionFile(stateFolder, "start", session));
}

/** The folder whose policy a session keeps, wherever its agent goes. The session's first call fixes it. */
export function startFolder(stateFolder: string, session: string, cwd: string): string {
  const file = sessionFile(stateFolder, "start", session);
  const known = readStored<{ folder: string }>(file, SESSIONS.startVersion);
  if (known) return known.folder;
  writeStored(file, SESSIONS.startVersion, { folder: cwd });
  for (const old of expiredIn(dirname(file), SESSIONS.keptMs))
    for (const kind of ["start", "created"]) rmSync(join(old, "../..", kind, basename(old)), { force: true });
  return cwd;
}
