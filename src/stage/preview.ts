import { readFileSync, readlinkSync, type Stats } from "node:fs";
import { isWithin } from "../model/paths.ts";
import { plural } from "../model/text.ts";
import { visitTree } from "../system/entries.ts";
import { isInsideGit } from "../undo/scope.ts";
import { type Change, listChanges } from "./changes.ts";
import type { HeldStage } from "./held.ts";

const LONGEST_DIFFED = 256_000;
const MOST_DIFFS = 200;
const DIFF_PATIENCE_MS = 200;

export interface PreviewedChange {
  readonly kind: "create" | "change" | "delete";
  readonly path: string;
  /** Such as "41 files", "binary" or "mode 644 to 755". */
  readonly note?: string;
  /** Hunks of a unified diff. An agent wrote them, so show them as plain text. */
  readonly diff?: readonly string[];
}

/** What approving a stage would do to the real tree as it is now. What it was held for comes first. */
export async function previewStage({ stage, run, effects }: HeldStage): Promise<PreviewedChange[]> {
  const { structuredPatch } = await import("diff");
  const hunks = (before: string, after: string): string[] | undefined =>
    structuredPatch("", "", before, after, "", "", { context: 3, timeout: DIFF_PATIENCE_MS })?.hunks.flatMap((hunk) => [
      `@@ -${hunk.oldStart},${hunk.oldLines} +${hunk.newStart},${hunk.newLines} @@`,
      ...hunk.lines,
    ]);
  const heldFor = new Set(effects.map(({ source, target }) => source ?? target));
  const rank = ({ path }: Change): number => (heldFor.has(path) ? 0 : isInsideGit(path) ? 2 : 1);
  const { changes } = listChanges(stage.layers, run.ignore);

  return changes
    .filter(({ kind }) => kind !== "touch")
    .sort((a, b) => rank(a) - rank(b))
    .map((change, index) => {
      const kind = change.kind === "delete" ? "delete" : change.was ? "change" : "create";
      const shown = { kind, path: change.path, note: noteOn(change) } as const;
      if (change.kind !== "put" || !change.now.isFile() || rank(change) === 2 || index >= MOST_DIFFS) return shown;
      // What was kept from the agent must not come back to it in a diff that somebody pastes.
      if (run.hidden.some((hidden) => isWithin(change.path, hidden))) return { ...shown, note: "secret, not shown" };
      const [before, after] = [textOf(change.path, change.was), textOf(change.staged, change.now)];
      const diff = before === undefined || after === undefined ? undefined : hunks(before, after);
      return diff ? { ...shown, diff } : { ...shown, note: shown.note ?? "binary or large" };
    });
}

function noteOn(change: Change): string | undefined {
  if (change.kind === "delete") return change.was.isDirectory() ? filesIn(change.path) : undefined;
  const { path, staged, was, now } = change;
  if (was?.isDirectory() && !now.isDirectory()) return `replaces a folder of ${filesIn(path)}`;
  if (now.isSymbolicLink()) return `link to ${readlinkSync(staged)}`;
  if (change.kind === "put" && now.isDirectory()) return filesIn(staged);
  const mode = (stats: Stats): string => (stats.mode & 0o7777).toString(8);
  return was && was.mode !== now.mode ? `mode ${mode(was)} to ${mode(now)}` : undefined;
}

function filesIn(folder: string): string {
  let count = 0;
  visitTree(folder, (_path, stats) => stats.isDirectory() || ++count);
  return plural(count, "file");
}

function textOf(path: string, stats: Stats | undefined): string | undefined {
  if (!stats?.isFile()) return "";
  const text = stats.size <= LONGEST_DIFFED && stats.mode & 0o400 ? readFileSync(path, "utf8") : undefined;
  return text?.includes("\0") ? undefined : text;
}
