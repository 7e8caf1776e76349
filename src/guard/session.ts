import { appendFileSync, existsSync, readdirSync, readFileSync, rmSync, statSync } from "node:fs";
import { dirname, join } from "node:path";
import { fileKey } from "../system/file-key.ts";
import { readStored, writeStored } from "../system/json-file.ts";
import { privateFolder } from "../system/places.ts";
import { findPolicy } from "../system/policy-loader.ts";

const VERSION = 1;
const KEPT_MS = 30 * 24 * 60 * 60 * 1000;

const sessionFile = (stateFolder: string, kind: string, session: string): string =>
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
  const policy = findPolicy(cwd);
  const folder = policy ? dirname(policy) : cwd;
  writeStored(file, VERSION, { folder });
  forgetOldSessions(dirname(file));
  return folder;
}

/** The paths that a session made. A named session shares them between processes, as lines of `[version, path, isOwn]`. */
export class CreatedFiles {
  readonly #file: string | undefined;
  readonly #own = new Set<string>();
  #readBytes = 0;

  constructor(stateFolder: string, session: string | undefined) {
    this.#file = session === undefined ? undefined : sessionFile(stateFolder, "created", session);
  }

  has(path: string): boolean {
    this.#catchUp();
    return this.#own.has(path);
  }

  /** `false` takes a path back, as when older content is moved there. */
  note(entries: readonly (readonly [path: string, isOwn: boolean])[]): void {
    if (entries.length === 0) return;
    if (this.#file) {
      privateFolder(dirname(this.#file));
      appendFileSync(this.#file, entries.map((entry) => `\n${JSON.stringify([VERSION, ...entry])}\n`).join(""), {
        mode: 0o600,
      });
    } else {
      for (const [path, isOwn] of entries) this.#set(path, isOwn);
    }
  }

  #set(path: string, isOwn: boolean): void {
    if (isOwn) this.#own.add(path);
    else this.#own.delete(path);
  }

  #catchUp(): void {
    if (!this.#file || (statSync(this.#file, { throwIfNoEntry: false })?.size ?? 0) <= this.#readBytes) return;
    const bytes = readFileSync(this.#file);
    const end = bytes.lastIndexOf("\n") + 1;
    // A line that a crash cut short does not match.
    for (const [line] of bytes.toString("utf8", this.#readBytes, end).matchAll(/^\[1,".*",(true|false)\]$/gm)) {
      const [, path, isOwn] = JSON.parse(line);
      this.#set(path, isOwn);
    }
    this.#readBytes = end;
  }
}
