import { readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { unlessThrown } from "../model/errors.ts";
import { type Environment, stateFolder } from "../os/places.ts";
import { findOnPath } from "../os/programs.ts";
import { readStored, writeStored } from "../state/json-file.ts";
import { SANDBOX_LEVEL } from "../state/layout.ts";
import { type Finding, type SandboxLevel, trySandbox } from "./trial.ts";

export type { SandboxLevel };

/** What lowers the level can be mended at any time, without a new bubblewrap or a restart. */
const RETRY_MS = 60_000;

const BEST_LEVEL = process.platform === "darwin" ? "snapshot" : "supervised";

interface Remembered {
  readonly machine: string;
  readonly level: SandboxLevel;
  readonly time: number;
}

/** How well this machine can confine a command. The trial behind the answer is remembered in the state folder. */
export function sandboxLevel(env: Environment): SandboxLevel {
  const known = remembered(env);
  const holds = known?.machine === machine(env) && (known.level === BEST_LEVEL || Date.now() - known.time < RETRY_MS);
  return holds ? known.level : findLevel(env).level;
}

/** Makes the trial afresh, and remembers what it found. */
export function findLevel(env: Environment): Finding {
  const finding = trySandbox(env);
  try {
    writeStored(levelFile(env), SANDBOX_LEVEL.version, {
      machine: machine(env),
      level: finding.level,
      time: Date.now(),
    });
  } catch {
    // The next call makes the trial again.
  }
  return finding;
}

function levelFile(env: Environment): string {
  return join(stateFolder(env), SANDBOX_LEVEL.path);
}

function remembered(env: Environment): Remembered | undefined {
  return unlessThrown(() => readStored<Remembered>(levelFile(env), SANDBOX_LEVEL.version));
}

/** Changes with bubblewrap and with each start of the system. */
function machine(env: Environment): string {
  const bubblewrap = process.platform === "linux" ? findOnPath("bwrap", env) : undefined;
  if (!bubblewrap) return process.platform;
  return `${bubblewrap} ${statSync(bubblewrap).ctimeMs} ${readFileSync("/proc/sys/kernel/random/boot_id", "latin1")}`;
}
