import { ChangedSinceShown, unlessThrown } from "../model/errors.ts";
import { digestOf, reachableEntry, walkEveryEntry } from "../os/entries.ts";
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

/** A path, and the entries below it as far as they can be read. */
export function withAllBelow(path: string): string[] {
  const paths = new Set([path]);
  unlessThrown(() => walkEveryEntry(path, (entry) => paths.add(entry)));
  return [...paths];
}

export function refuseUnlessShown(shown: string | undefined, now: string): void {
  if (shown !== now)
    throw new ChangedSinceShown("The files have changed since they were shown, so nothing was done. Look again.");
}
