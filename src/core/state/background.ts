import { readFileSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { unlessThrown } from "../model/errors.ts";
import { isLeased, sweepLeases, takeLease } from "../os/lease.ts";
import { type Environment, homeFolder, INSTALL_FOLDER, privateFolder } from "../os/places.ts";
import { sendSignal } from "../os/processes.ts";
import { RUN } from "./layout.ts";

const SYSTEM_PATH = "/usr/local/bin:/usr/bin:/bin:/opt/homebrew/bin";
const PATIENCE_MS = 3000;
const POLL_MS = 5;

/**
 * Starts a script of this install so that it outlives this process. It gets `env` and little else: an agent may write
 * to the caller's folder and to folders on its PATH.
 */
export function startBackground(
  stateFolder: string,
  script: string,
  { args = [], env = {} }: { args?: readonly string[]; env?: Environment } = {},
): void {
  const { spawn } = process.getBuiltinModule("node:child_process");
  // Made here, so that the new process can take a missing folder for one that has been removed.
  unlessThrown(() => privateFolder(stateFolder));
  spawn(process.execPath, [join(INSTALL_FOLDER, script), ...args], {
    cwd: "/",
    env: { PATH: SYSTEM_PATH, ...env, HOME: homeFolder(env), AMBIT_HOME: stateFolder },
    detached: true,
    stdio: "ignore",
  })
    .on("error", () => {})
    .unref();
}

const pidFile = (stateFolder: string, name: string): string => join(stateFolder, RUN.path, `${name}.pid`);
const pidIn = (file: string): number => Number(unlessThrown(() => readFileSync(file, "utf8")) ?? 0);

/**
 * Makes this process the one called `name`, which `ambit stop` ends with SIGTERM. Gives the function that gives
 * the name up, or `undefined` if another process has it.
 */
export function claimBackground(stateFolder: string, name: string): (() => void) | undefined {
  const lease = takeLease(pidFile(stateFolder, name));
  if (lease) writeFileSync(lease.path, `${process.pid}\n`, { mode: 0o600 });
  return lease?.end;
}

/** False once the state folder has been removed, even if another process has the name in a new one. */
export function hasBackgroundName(stateFolder: string, name: string): boolean {
  return pidIn(pidFile(stateFolder, name)) === process.pid;
}

export function isInBackground(stateFolder: string, name: string): boolean {
  return isLeased(pidFile(stateFolder, name));
}

/** Ends every background process of this state folder, and gives their names. */
export async function stopBackground(stateFolder: string): Promise<string[]> {
  const files = sweepLeases(join(stateFolder, RUN.path), ".pid");
  await Promise.all(files.map(stop));
  return files.map((file) => basename(file, ".pid"));
}

async function stop(file: string): Promise<void> {
  const pid = pidIn(file);
  const isRunning = (): boolean => pid > 1 && pidIn(file) === pid && isLeased(file);
  for (const signal of ["SIGTERM", "SIGKILL"] as const) {
    if (!isRunning()) return;
    sendSignal(pid, signal);
    for (let waited = 0; waited < PATIENCE_MS && isRunning(); waited += POLL_MS) {
      await new Promise((resume) => setTimeout(resume, POLL_MS));
    }
  }
}
