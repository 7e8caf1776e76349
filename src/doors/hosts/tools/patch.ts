import type { Effect, TextEdit } from "../../../core/model/effect.ts";
import { AmbitError } from "../../../core/model/errors.ts";

/** Hosts trim lines before they look for a header, so one counts however it is indented. */
const HEADER = /^\*\*\* (Add File|Update File|Delete File|Move to):(.*)$/s;
/** What Rust's `trim` removes, beyond JavaScript's. */
const NEXT_LINE = "\u0085";

/** What a patch in the `*** Begin Patch` format does. `paths` gives the readings of a file's name. */
export function patchEffects(patch: string, paths: (written: string) => string[]): Effect[] {
  const effects: Effect[] = [];
  let updated: string[] = [];
  const lines = patch.split("\n");
  for (const [index, line] of lines.entries()) {
    if (!line.includes("*** ")) continue;
    const [, kind, name = ""] = HEADER.exec(line.replaceAll(NEXT_LINE, " ").trim()) ?? [];
    if (!kind) continue;
    if (!name.trim() || line.includes(NEXT_LINE))
      throw new AmbitError(`The patch has a bad file name after "${kind}".`);
    const targets = paths(name.trim());
    if (kind === "Move to" && updated.length === 0) throw new AmbitError('The patch has "Move to" without a file.');
    const body = bodyAfter(lines, index);
    for (const target of targets) {
      if (kind === "Delete File") effects.push({ op: "delete", target });
      else if (kind === "Add File") effects.push({ op: "write", target, content: addedText(body) });
      else if (kind === "Update File")
        effects.push({ op: "write", target, edits: editsOf(body) }, { op: "read", target });
      // The host writes the new name and then removes the old, so it follows a symlink that a rename would replace.
      else effects.push({ op: "write", target }, ...updated.map((from): Effect => ({ op: "move", from, target })));
    }
    if (kind === "Update File") updated = targets;
  }
  if (effects.length === 0) throw new AmbitError('The patch names no file. Begin each part like "*** Update File: a".');
  return effects;
}

/** The lines up to the next marker. */
function bodyAfter(lines: readonly string[], header: number): string[] {
  let end = header + 1;
  while (end < lines.length && !lines[end]?.trimStart().startsWith("*** ")) end++;
  return lines.slice(header + 1, end);
}

function textOf(lines: readonly string[], signs: string): string {
  return lines.flatMap((line) => (signs.includes(line[0] ?? " ") ? `${line.slice(1)}\n` : [])).join("");
}

function addedText(body: readonly string[]): string | undefined {
  return body.every((line) => /^\+[^\r]*$/.test(line)) ? textOf(body, "+") : undefined;
}

function editsOf(body: readonly string[]): TextEdit[] | undefined {
  const hunks: string[][] = [[]];
  for (const line of body) {
    if (line.startsWith("@@")) hunks.push([]);
    else hunks.at(-1)?.push(line);
  }
  const edits = hunks
    .filter((hunk) => hunk.length > 0)
    .map((hunk) => ({ from: textOf(hunk, " -"), to: textOf(hunk, " +"), wholeLines: true }));
  return edits.length > 0 && edits.every(({ from }) => from !== "") ? edits : undefined;
}
