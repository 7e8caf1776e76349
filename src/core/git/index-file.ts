import { digestOf } from "../os/entries.ts";
import { locateInGit } from "./folder.ts";
import { readGitBytes } from "./git.ts";

/**
 * A digest of the files that a git index lists; `undefined` for any other path. Editors and prompts run `git status`
 * all the time, and it rewrites the index only to refresh the times in it.
 */
export function listingOf(path: string, copy = path): string | undefined {
  const place = locateInGit(path);
  const rows =
    place?.inner === "index" &&
    readGitBytes(place.folder, ["ls-files", "--stage", "-z"], { variables: { GIT_INDEX_FILE: copy } });
  return rows ? digestOf([rows]) : undefined;
}
