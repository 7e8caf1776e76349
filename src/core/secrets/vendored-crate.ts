import { existsSync, type Stats } from "node:fs";
import { dirname, relative } from "node:path";
import { unlessThrown } from "../model/errors.ts";
import { digestOf, reachableEntry } from "../os/entries.ts";
import { folderHolding } from "../os/places.ts";
import { writeStored } from "../state/json-file.ts";
import { SECRET_FILES } from "../state/layout.ts";
import { recordOf, smallText } from "./small-files.ts";

const LISTING = ".cargo-checksum.json";

/**
 * Whether a file is as `cargo vendor` listed it. Cargo checks every file of a crate, so hiding one breaks the build.
 * An agent can write such a list, and must not test guesses with it: a file that once differed stays hidden.
 */
export function isOfVendoredCrate(path: string, stats: Stats, stateFolder: string): boolean {
  const crate = folderHolding(LISTING, dirname(path));
  if (crate === undefined) return false;
  const listing = `${crate}/${LISTING}`;
  const found = reachableEntry(listing);
  const listed: unknown =
    found && unlessThrown(() => JSON.parse(smallText(listing, found) ?? "").files[relative(crate, path)]);
  const differed = recordOf(stateFolder, "differed", stats);
  if (listed === undefined || existsSync(differed)) return false;
  const text = smallText(path, stats);
  if (text !== undefined && digestOf([Buffer.from(text, "latin1")]) === listed) return true;
  writeStored(differed, SECRET_FILES.version, {});
  return false;
}
