import { closeSync, constants, existsSync, fstatSync, openSync, readSync } from "node:fs";
import { join } from "node:path";

import { shellQuote } from "../model/text.ts";
import { fileKey } from "../state/file-key.ts";
import { readStored, writeStored } from "../state/json-file.ts";
import { SESSIONS } from "../state/layout.ts";

const LARGEST_REPORT = 1 << 20;
const SHELLS_OWN = ["_", "PWD", "OLDPWD", "SHLVL"];

/** The state that a host's own shell keeps from one call to the next. */
export type ShellStateScope = "nothing" | "folder" | "folder-and-variables";

export interface CarriedShell {
  readonly cwd: string;
  readonly env: Readonly<Record<string, string>>;
}

interface Stored extends CarriedShell {
  readonly hostCwd: string;
}

function fileOf(stateFolder: string, session: string): string {
  return join(stateFolder, SESSIONS.path, `${fileKey(session)}.shell.json`);
}

/**
 * Where a session's next command starts, and what its earlier ones exported. The host's shell never sees a `cd` or
 * an `export` of a confined command, and must not: it would pass an agent's `NODE_OPTIONS` on to Ambit itself.
 */
export function carriedShell(stateFolder: string, session: string, hostCwd: string): CarriedShell {
  const stored = readStored<Stored>(fileOf(stateFolder, session), SESSIONS.shellVersion);
  const staysPut = stored?.hostCwd === hostCwd && existsSync(stored.cwd);
  return { cwd: staysPut ? stored.cwd : hostCwd, env: stored?.env ?? {} };
}

export function keepShell(stateFolder: string, session: string, hostCwd: string, shell: CarriedShell): void {
  const file = fileOf(stateFolder, session);
  const stored = readStored<Stored>(file, SESSIONS.shellVersion) ?? { hostCwd, cwd: hostCwd, env: {} };
  // Most commands leave it as it was, and replacing a file takes a millisecond on some disks.
  if (
    stored.hostCwd === hostCwd &&
    stored.cwd === shell.cwd &&
    JSON.stringify(stored.env) === JSON.stringify(shell.env)
  )
    return;
  writeStored(file, SESSIONS.shellVersion, { hostCwd, ...shell });
}

/** A bash statement that writes the shell's state at start and exit to `folder`, which is a shell word. */
export function reportStep(keeps: ShellStateScope, folder: string): string {
  const variables = keeps === "folder-and-variables" ? "/usr/bin/env -0; " : "";
  const report = (name: string): string => `{ printf '%s\\0' "$PWD"; ${variables}} 2>/dev/null >${folder}/${name}`;
  return `${report("began")}; trap ${shellQuote(`{ set +x; } 2>/dev/null; ${report("ended")}`)} EXIT`;
}

/** The shell after a command that was started with `reportStep`, given the shell before it. */
export function reportedShell(folder: string, before: CarriedShell): CarriedShell {
  const [began, ended] = [readReport(join(folder, "began")), readReport(join(folder, "ended"))];
  if (!began || !ended?.cwd.startsWith("/")) return before;
  const exported = Object.entries(ended.env).filter(
    ([name, value]) => !SHELLS_OWN.includes(name) && (name in before.env || began.env[name] !== value),
  );
  return { cwd: ended.cwd, env: Object.fromEntries(exported) };
}

/** The command wrote the file, so it may be a symlink, a FIFO or endless. */
function readReport(file: string): CarriedShell | undefined {
  let descriptor: number | undefined;
  try {
    descriptor = openSync(file, constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK);
    const bytes = Buffer.allocUnsafe(Math.min(fstatSync(descriptor).size, LARGEST_REPORT));
    const [cwd = "", ...lines] = bytes.toString("utf8", 0, readSync(descriptor, bytes)).split("\0").slice(0, -1);
    const pairs = lines
      .map((line) => /^([A-Za-z_]\w*)=(.*)$/s.exec(line)?.slice(1))
      .filter((pair) => pair !== undefined);
    return { cwd, env: Object.fromEntries(pairs) };
  } catch {
    return undefined;
  } finally {
    if (descriptor !== undefined) closeSync(descriptor);
  }
}
