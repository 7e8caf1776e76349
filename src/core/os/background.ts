import { existsSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { tryLock } from "./lock.ts";
import { type Environment, homeFolder, INSTALL_FOLDER } from "./places.ts";

const SYSTEM_PATH = "/usr/local/bin:/usr/bin:/bin:/opt/homebrew/bin";
const PATIENCE_MS = 3000;
const POLL_MS = 5;

/**
 * Starts `dist/PROGRAM.cjs` so that it outlives this process. It gets `env` and little else: an agent may write
 * to the caller's folder and to folders on its PATH.
 */
export function startBackground(
  stateFolder: string,
  program: string,
  { args = [], env = {} }: { args?: readonly string[]; env?: Environment } = {},
): void {
  const { spawn } = process.getBuiltinModule("node:child_process");
  spawn(process.execPath, [join(INSTALL_FOLDER, `dist/${program}.cjs`), ...args], {
    cwd: "/",
    env: { PATH: SYSTEM_PATH, ...env, HOME: homeFolder(env), AMBIT_HOME: stateFolder },
    detached: true,
    stdio: "ignore",
  })
    .on("error", () => {})
    .unref();
}

/**
 * Makes this process the one called `name`, which `ambit stop` ends with SIGTERM. Gives the function that gives
 * the name up, or `undefined` if another process has it.
 */
export function claimBackground(stateFolder: string, name: string): (() => void) | undefined {
  const unlock = tryLock(join(stateFolder, `run/${name}.lock`));
  if (!unlock) return undefined;
  const pidFile = join(stateFolder, `run/${name}.pid`);
  writeFileSync(pidFile, `${process.pid}\n`, { mode: 0o600 });
  return () => {
    rmSync(pidFile, { force: true });
    unlock();
  };
}

/** Judged by the lock, because the number in a file that a killed process left may be another's by now. */
export function isInBackground(stateFolder: string, name: string): boolean {
  if (!existsSync(join(stateFolder, `run/${name}.pid`))) return false;
  const unlock = tryLock(join(stateFolder, `run/${name}.lock`));
  unlock?.();
  return !unlock;
}

/** Ends every background process of this state folder, and gives their names. */
export async function stopBackground(stateFolder: string): Promise<string[]> {
  const folder = join(stateFolder, "run");
  const pidFiles = existsSync(folder) ? readdirSync(folder).filter((file) => file.endsWith(".pid")) : [];
  const names = pidFiles.map((file) => basename(file, ".pid")).filter((name) => isInBackground(stateFolder, name));
  await Promise.all(names.map((name) => stop(stateFolder, name)));
  return names;
}

async function stop(stateFolder: string, name: string): Promise<void> {
  const pid = pidOf(stateFolder, name);
  const isRunning = (): boolean => pidOf(stateFolder, name) === pid && isInBackground(stateFolder, name);
  for (const signal of ["SIGTERM", "SIGKILL"] as const) {
    if (pid === undefined || !isRunning()) return;
    sendSignal(pid, signal);
    for (let waited = 0; waited < PATIENCE_MS && isRunning(); waited += POLL_MS) {
      await new Promise((resume) => setTimeout(resume, POLL_MS));
    }
  }
}

function pidOf(stateFolder: string, name: string): number | undefined {
  try {
    const pid = Number(readFileSync(join(stateFolder, `run/${name}.pid`), "utf8"));
    return pid > 1 ? pid : undefined;
  } catch {
    return undefined;
  }
}

/** Signals a process, or with a negative number a group. Says whether there was one. */
export function sendSignal(pid: number, signal: NodeJS.Signals | 0): boolean {
  try {
    return process.kill(pid, signal);
  } catch {
    return false;
  }
}
