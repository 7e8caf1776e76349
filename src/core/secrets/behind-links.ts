import { join } from "node:path";
import { reachableEntry } from "../os/entries.ts";
import { realPathOrItself } from "../os/resolve.ts";
import { fileKey } from "../state/file-key.ts";
import { readStored, writeStored } from "../state/json-file.ts";
import { SECRET_FILES } from "../state/layout.ts";

/** A banned file that was found through a link into the packages. No rule bans it by its real path. */
export interface BehindLink {
  readonly path: string;
  readonly real: string;
}

function recordOf(project: string, stateFolder: string): string {
  return join(stateFolder, SECRET_FILES.path, `behind-links-${fileKey(project)}.json`);
}

function isThere({ real }: BehindLink): boolean {
  return reachableEntry(real)?.isFile() === true && realPathOrItself(real) === real;
}

/** Those that are still there. An agent can remove the link, so they are remembered without it. */
export function bannedBehindLinks(project: string, stateFolder: string): BehindLink[] {
  const stored = readStored<{ files: BehindLink[] }>(recordOf(project, stateFolder), SECRET_FILES.version);
  return (stored?.files ?? []).filter(isThere);
}

export function noteBehindLinks(project: string, stateFolder: string, found: readonly BehindLink[]): void {
  if (found.length === 0) return;
  const known = bannedBehindLinks(project, stateFolder);
  const isKnown = ({ path, real }: BehindLink): boolean =>
    known.some((each) => each.path === path && each.real === real);
  const added = found.filter((link) => isThere(link) && !isKnown(link));
  if (added.length > 0)
    writeStored(recordOf(project, stateFolder), SECRET_FILES.version, { files: [...known, ...added] });
}
