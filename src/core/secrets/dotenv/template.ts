import type { Stats } from "node:fs";
import { basename, dirname, join } from "node:path";
import { readGitBytes } from "../../git/git.ts";
import { namesIn, reachableEntry } from "../../os/entries.ts";
import { readStored, writeStored } from "../../state/json-file.ts";
import { SECRET_FILES } from "../../state/layout.ts";
import { recordOf, smallText } from "../small-files.ts";
import { type Assignment, parseDotenv } from "./syntax.ts";

const TEMPLATE = /^(.+)[._-](?:example|sample|template|tmpl|dist)$|^(?:example|sample|template)(\.env)$/;

/**
 * The places among a file's parts at which it has its template's own value. An agent can write and commit a template,
 * so the answer is stored when a version of the file is first seen, and no later template changes it.
 */
export function placesLikeTemplate(
  path: string,
  stats: Stats,
  parts: readonly (Assignment | string)[],
  stateFolder: string,
): readonly number[] {
  const record = recordOf(stateFolder, "template", stats);
  const stored = readStored<{ places: number[] }>(record, SECRET_FILES.version);
  if (stored) return stored.places;
  // One value a name, so that a template cannot hold a list of guesses.
  const values = new Map(
    parseDotenv(templateOf(path, stats) ?? "").flatMap((part) =>
      typeof part === "string" ? [] : [[part.name, part.value]],
    ),
  );
  const places = parts.flatMap((part, place) =>
    typeof part !== "string" && values.get(part.name) === part.value ? place : [],
  );
  writeStored(record, SECRET_FILES.version, { places });
  return places;
}

/** The template as it was before the file was written, or else as it is committed. */
function templateOf(path: string, { mtimeMs }: Stats): string | undefined {
  const [folder, own] = [dirname(path), basename(path)];
  const names = namesIn(folder).sort();
  const templateFor = (file: string): string | undefined =>
    names.find((name) => TEMPLATE.exec(name)?.slice(1).includes(file));
  const name = templateFor(own) ?? templateFor(".env");
  const stats = name && reachableEntry(join(folder, name));
  if (!stats) return undefined;
  return stats.ctimeMs <= mtimeMs
    ? smallText(join(folder, name), stats)
    : readGitBytes(folder, ["cat-file", "blob", `HEAD:./${name}`])?.toString("latin1");
}
