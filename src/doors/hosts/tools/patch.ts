import type { Effect } from "../../../core/model/effect.ts";
import { AmbitError } from "../../../core/model/errors.ts";

/** Hosts trim lines before they look for a header, so one counts however it is indented. */
const HEADER = /^\*\*\* (Add File|Update File|Delete File|Move to):(.*)$/s;
/** What Rust's `trim` removes, beyond JavaScript's. */
const NEXT_LINE = "\u0085";

/** What a patch in the `*** Begin Patch` format does. `paths` gives the readings of a file's name. */
export function patchEffects(patch: string, paths: (written: string) => string[]): Effect[] {
  const effects: Effect[] = [];
  let updated: string[] = [];
  for (const line of patch.split("\n")) {
    if (!line.includes("*** ")) continue;
    const [, kind, name = ""] = HEADER.exec(line.replaceAll(NEXT_LINE, " ").trim()) ?? [];
    if (!kind) continue;
    if (!name.trim() || line.includes(NEXT_LINE))
      throw new AmbitError(`The patch has a bad file name after "${kind}".`);
    const targets = paths(name.trim());
    if (kind === "Move to" && updated.length === 0) throw new AmbitError('The patch has "Move to" without a file.');
    for (const target of targets) {
      if (kind === "Delete File") effects.push({ op: "delete", target });
      else if (kind === "Add File") effects.push({ op: "write", target });
      else if (kind === "Update File") effects.push({ op: "write", target }, { op: "read", target });
      // The host writes the new name and then removes the old, so it follows a symlink that a rename would replace.
      else effects.push({ op: "write", target }, ...updated.map((from): Effect => ({ op: "move", from, target })));
    }
    if (kind === "Update File") updated = targets;
  }
  if (effects.length === 0) throw new AmbitError('The patch names no file. Begin each part like "*** Update File: a".');
  return effects;
}
