import type { Permit } from "../../model/gate.ts";
import { isWithin } from "../../model/paths.ts";
import { entryAt, namesIn } from "../../system/entries.ts";

/** What a call plainly deletes. A move or git would carry an empty file on in the real one's place. */
export function doomedBy({ decision, paths }: Permit): string[] {
  if (paths.some(({ from }) => from) || decision.effects.some(({ target }) => target.startsWith("git "))) return [];
  return decision.effects.flatMap(({ op, target }) => (op === "delete" ? target : []));
}

/**
 * A file that may be deleted but not read must be there to be deleted. Takes each of `doomed` out of `hidden`: a
 * file becomes one of the `blanks`, which are shown empty, and a folder is shown with nothing in it.
 */
export function withBlanks(
  hidden: readonly string[],
  doomed: readonly string[],
): { hidden: string[]; blanks: string[] } {
  const blanks: string[] = [];
  const uncovered = (path: string): string[] => {
    if (!doomed.some((each) => isWithin(each, path) || isWithin(path, each))) return [path];
    if (entryAt(path)?.isDirectory()) return namesIn(path).flatMap((name) => uncovered(`${path}/${name}`));
    blanks.push(path);
    return [];
  };
  return { hidden: hidden.flatMap(uncovered), blanks };
}
