// Words a comparison for a person: what changes, and each line of it.
import { dirname } from "node:path";
import { AmbitError, unlessThrown } from "../../core/model/errors.ts";
import { selfAndAbove } from "../../core/model/paths.ts";
import { plural, printable } from "../../core/model/text.ts";
import type { Mask } from "../../core/secrets/mask.ts";
import { type Comparison, contentOf, type Side } from "../../core/undo/comparison.ts";
import { diffLines, diffRows } from "./line-diff.ts";
import type { DiffPage, FileChange } from "./shapes.ts";

/** Git looks at as many bytes to tell text from other content. */
const SAMPLE = 8000;
const LONGEST_LINE = 10_000;
const PAGE = { lines: 2000, characters: 500_000 };
const USUAL_MODES = { file: [0o644, 0o664], folder: [0o755, 0o775], link: [0o777, 0o755], other: [] as number[] };

type Form = "text" | "binary" | "unreadable";

export function fileChangesOf(comparisons: readonly Comparison[]): FileChange[] {
  const filesIn = new Map(comparisons.flatMap(({ path, ...sides }) => (hasFolder(sides) ? [[path, 0]] : [])));
  for (const { path, before, after } of filesIn.size > 0 ? comparisons : []) {
    if ((after ?? before)?.kind === "folder") continue;
    for (const above of selfAndAbove(dirname(path)))
      if (filesIn.has(above)) filesIn.set(above, (filesIn.get(above) ?? 0) + 1);
  }
  return comparisons.map((comparison) => {
    const { path, before, after, remark, isConflict, isSecret, isRoutine, isTurnedOn } = comparison;
    const hasFile = before?.kind === "file" || after?.kind === "file";
    const form = hasFile && !isSecret ? formOf(comparison) : undefined;
    const notes = [
      kindNote(comparison, filesIn.get(path)),
      hasFile && isSecret && (isTurnedOn ? "no hook, not shown" : "secret, not shown"),
      form === "unreadable" && "its content has expired or cannot be read",
      form === "binary" &&
        `binary, ${[before, after].flatMap((side) => (side?.kind === "file" ? side.size : [])).join(" to ")} bytes`,
      modeNote(comparison),
      remark,
    ];
    return {
      kind: isTurnedOn ? "turn on" : after ? (before ? "change" : "create") : "delete",
      path,
      note: notes.filter(Boolean).join(", ") || undefined,
      hasDiff: (form === "text" || form === "binary") && Boolean(fileOf(before)?.size || fileOf(after)?.size),
      ...(form && (form === "binary" || isRoutine || !after) && { isFolded: true }),
      ...(isConflict && { isConflict }),
    };
  });
}

export function formOf({ before, after }: Comparison): Form {
  const isText = (side: Side | undefined): boolean => {
    const [head] = fileOf(side)?.chunks() ?? [];
    return !head?.subarray(0, SAMPLE).includes(0);
  };
  return unlessThrown(() => ([isText(before), isText(after)].every(Boolean) ? "text" : "binary")) ?? "unreadable";
}

/** Every line of a file's diff, with known secrets masked. A very long line comes in pieces. */
export function* linesOf(comparison: Comparison, mask: Mask): Generator<string> {
  // A secret hidden from the agent must not reach it in a diff that somebody pastes.
  if (comparison.isSecret) return;
  const [before, after] = [contentOf(fileOf(comparison.before)), contentOf(fileOf(comparison.after))];
  if (!before || !after) throw new AmbitError(`The content of ${printable(comparison.path)} cannot be read any more.`);
  if (formOf(comparison) === "binary") {
    const masked = (bytes: Buffer): Buffer =>
      mask.isEmpty ? bytes : Buffer.from(mask.inText(bytes.toString("latin1")), "latin1");
    return yield* diffRows(masked(before), masked(after));
  }
  for (const bytes of diffLines(before, after)) {
    const line = mask.inData(Buffer.from(bytes, "latin1").toString());
    for (let start = 0; start < line.length; start += LONGEST_LINE)
      yield (start > 0 ? ">" : "") + line.slice(start, start + LONGEST_LINE);
  }
}

export function diffPageOf(comparisons: readonly Comparison[], path: string, from: number, mask: Mask): DiffPage {
  const comparison = comparisons.findLast((each) => each.path === path);
  if (!comparison) throw new AmbitError(`${printable(path)} is not among the changes any more.`);
  const lines: string[] = [];
  let [index, characters] = [0, 0];
  for (const line of linesOf(comparison, mask)) {
    if (lines.length >= PAGE.lines || characters >= PAGE.characters) return { lines, next: index };
    if (index++ < from) continue;
    lines.push(line);
    characters += line.length;
  }
  return { lines };
}

function fileOf(side: Side | undefined): Side | undefined {
  return side?.kind === "file" ? side : undefined;
}

/** Whether a folder comes or goes. */
function hasFolder({ before, after }: Pick<Comparison, "before" | "after">): boolean {
  return (before?.kind === "folder") !== (after?.kind === "folder");
}

function kindNote({ before, after }: Comparison, files: number | undefined): string | undefined {
  const name = (side: Side): string => {
    if (side.kind === "link") return `link to ${contentOf(side)}`;
    return side.kind === "folder" && files !== undefined ? `folder of ${plural(files, "file")}` : side.kind;
  };
  const side = after ?? before;
  if (before && after && (before.kind !== after.kind || after.kind === "link"))
    return `${name(after)}, replaces a ${name(before)}`;
  return side && side.kind !== "file" ? name(side) : undefined;
}

function modeNote({ before, after }: Comparison): string | undefined {
  if (!after || after.kind === "link") return undefined;
  const mode = after.mode.toString(8);
  if (before?.kind !== after.kind) return USUAL_MODES[after.kind].includes(after.mode) ? undefined : `mode ${mode}`;
  return before.mode === after.mode ? undefined : `mode ${before.mode.toString(8)} to ${mode}`;
}
