import { statSync } from "node:fs";
import { join } from "node:path";
import { unlessThrown } from "../model/errors.ts";
import { reachableTarget } from "../os/entries.ts";
import { settledStates } from "../os/identity.ts";
import { type Environment, stateFolder } from "../os/places.ts";
import { bootId } from "../os/processes.ts";
import { findOnPath } from "../os/programs.ts";
import { StateCache } from "../os/state-cache.ts";
import { readStored, writeStored } from "../state/json-file.ts";
import { SANDBOX_LEVEL } from "../state/layout.ts";
import { type SandboxLevel, type SandboxSupport, trySandbox } from "./trial.ts";

export type { SandboxLevel };

/** A lower level is tried again after this long: its cause can be fixed without a new bubblewrap or a reboot. */
const RETRY_MS = 60_000;

const BEST_LEVEL = process.platform === "darwin" ? "snapshot" : "supervised";

interface Remembered {
  readonly machine: string;
  readonly level: SandboxLevel;
  readonly time: number;
}

const levels = new StateCache<SandboxLevel>();

/**
 * How well this machine can confine a command. Reading the stored level would take a third of a decision, so that is
 * done only once its file or bubblewrap has changed. A lower level also lapses with time, and is read each time.
 */
export function sandboxLevel(env: Environment): SandboxLevel {
  const [bubblewrap, file] = [findOnPath("bwrap", env), levelFile(env)];
  const state = bubblewrap === undefined ? undefined : settledStates([bubblewrap, file].map(reachableTarget));
  return levels.get(
    file,
    state,
    () => storedLevel(env),
    (level) => level === "supervised",
  );
}

/** The result of the trial is cached in the state folder. */
function storedLevel(env: Environment): SandboxLevel {
  const known = remembered(env);
  const holds = known?.machine === machine(env) && (known.level === BEST_LEVEL || Date.now() - known.time < RETRY_MS);
  return holds ? known.level : findLevel(env).level;
}

/** Runs the trial again, and caches the result. */
export function findLevel(env: Environment): SandboxSupport {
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

/** The cache key, which changes with bubblewrap and with each boot. */
function machine(env: Environment): string {
  const bubblewrap = process.platform === "linux" ? findOnPath("bwrap", env) : undefined;
  if (!bubblewrap) return process.platform;
  return `${bubblewrap} ${statSync(bubblewrap).ctimeMs} ${bootId()}`;
}
