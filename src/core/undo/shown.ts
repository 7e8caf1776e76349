import { ChangedSinceShown } from "../model/errors.ts";
import { digestOf, reachableEntry } from "../os/entries.ts";
import { fileIdentity, stateIdentity } from "../os/identity.ts";
import { filesOpenForWriting } from "../os/open-files.ts";

/** Binds a person's yes to what they saw: some `facts`, and the present version of each entry that is `atStake`. */
export function digestOfShown(facts: unknown, atStake: readonly string[]): string {
  const open = atStake.length > 0 ? filesOpenForWriting() : new Set();
  const states = atStake.map((path) => {
    const stats = reachableEntry(path);
    // A file in use, such as a log, would never stay as it was shown.
    return [path, stats && (open.has(fileIdentity(stats)) ? fileIdentity(stats) : stateIdentity(stats))];
  });
  return digestOf([JSON.stringify([facts, states])]).slice(0, 32);
}

export function refuseUnlessShown(shown: string | undefined, now: string): void {
  if (shown !== now)
    throw new ChangedSinceShown("The files have changed since they were shown, so nothing was done. Look again.");
}
