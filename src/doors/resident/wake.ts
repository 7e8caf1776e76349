import { type Environment, stateFolder } from "../../core/os/places.ts";
import { isInBackground, startBackground } from "../../core/state/background.ts";

/** Starts the resident process of this state folder unless it runs, and does not wait for it. */
export function wakeResident(env: Environment): void {
  const folder = stateFolder(env);
  if (!isInBackground(folder, "resident")) startBackground(folder, "bin/resident.cjs", { env: { HOME: env.HOME } });
}
