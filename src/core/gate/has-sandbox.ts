import { reachableTarget } from "../os/entries.ts";
import { settledStates } from "../os/identity.ts";
import type { Environment } from "../os/places.ts";
import { findOnPath } from "../os/programs.ts";
import { StateCache } from "../os/state-cache.ts";
import { type SandboxLevel, sandboxLevel } from "../sandbox/level.ts";
import { SANDBOX_LEVEL } from "../state/layout.ts";

const levels = new StateCache<SandboxLevel>();

/**
 * Whether this machine can confine a command. Reading the stored level would take a third of a decision, so that is
 * done only once its file or bubblewrap has changed. A lower level also lapses with time, and is read each time.
 */
export function hasSandbox(env: Environment, stateFolder: string): boolean {
  const bubblewrap = findOnPath("bwrap", env);
  const files = bubblewrap && [reachableTarget(bubblewrap), reachableTarget(`${stateFolder}/${SANDBOX_LEVEL.path}`)];
  const state = files ? settledStates(files) : undefined;
  return (
    levels.get(
      stateFolder,
      state,
      () => sandboxLevel(env),
      (level) => level === "supervised",
    ) !== "none"
  );
}
