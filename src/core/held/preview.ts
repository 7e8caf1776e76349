import { readFileSync } from "node:fs";
import { basename, dirname } from "node:path";
import { locateInGit } from "../git/folder.ts";
import { usualHookFolderOf } from "../git/hooks.ts";
import { selfAndAbove } from "../model/paths.ts";
import { plural } from "../model/text.ts";
import { entryAt, readLink } from "../os/entries.ts";
import { onDisk } from "../os/file-name.ts";
import { hookFilesIn, onCurrentConfig } from "./hook-setup.ts";
import { contentsOf, type HeldCall, type HeldChange } from "./store.ts";

const LONGEST_DIFFED = 256_000;
const MOST_DIFFS = 200;
const DIFF_PATIENCE_MS = 200;

export interface PreviewedChange {
  readonly kind: "create" | "change" | "delete" | "turn on";
  readonly path: string;
  /** Such as "41 files", "binary" or "mode 644 to 755". */
  readonly note?: string;
  /** Hunks of a unified diff. An agent wrote them, so show them as plain text. */
  readonly diff?: readonly string[];
}

/** The changes that approving a held call would make to the current tree. Those that it was held for come first. */
export async function previewHeld(stateFolder: string, { id, changes, effects }: HeldCall): Promise<PreviewedChange[]> {
  const { structuredPatch } = await import("diff");
  const shortest = (before: string, after: string, timeout = Number.POSITIVE_INFINITY): string[] | undefined =>
    structuredPatch("", "", before, after, "", "", { context: 3, timeout })?.hunks.flatMap((hunk) => [
      `@@ -${hunk.oldStart},${hunk.oldLines} +${hunk.newStart},${hunk.newLines} @@`,
      ...hunk.lines,
    ]);
  // Out of time, every line is shown as replaced: a busy machine must not hide what a person approves.
  const hunks = (before: string, after: string): string[] =>
    shortest(before, after, DIFF_PATIENCE_MS) ?? [...(shortest(before, "") ?? []), ...(shortest("", after) ?? [])];

  const contents = contentsOf(stateFolder, id);
  const heldFor = new Set(effects.map(({ source, target }) => source ?? target));
  const rank = ({ path }: HeldChange): number => (heldFor.has(path) ? 0 : locateInGit(path) ? 2 : 1);
  // A folder that is created or deleted whole is shown without its content.
  const whole = new Map(
    changes
      .filter(({ version, expected }) => (version?.kind === "folder") !== (expected?.kind === "folder"))
      .map(({ path }) => [path, 0]),
  );
  for (const { path, version, expected } of changes) {
    if ((version ?? expected)?.kind === "folder") continue;
    for (const above of selfAndAbove(dirname(path)))
      if (whole.has(above)) whole.set(above, (whole.get(above) ?? 0) + 1);
  }

  const turnedOn = changes
    .flatMap(({ hooksPath }) => hookFilesIn(hooksPath?.folder))
    .map((path): PreviewedChange => {
      const stats = entryAt(path);
      if (stats?.isSymbolicLink()) return { kind: "turn on", path, note: `link to ${readLink(path)}` };
      // The folder may be any, so only what git would run is shown.
      const isHook =
        stats?.isFile() && (usualHookFolderOf(path) || stats.mode & 0o100) && !basename(path).startsWith(".");
      const text = isHook && stats && stats.size <= LONGEST_DIFFED && readFileSync(onDisk(path), "utf8");
      return { kind: "turn on", path, diff: text && !text.includes("\0") ? hunks("", text) : undefined };
    });
  const changed = changes
    .map(onCurrentConfig)
    .filter(({ path }) => heldFor.has(path) || !whole.has(dirname(path)))
    .sort((a, b) => rank(a) - rank(b))
    .map((change, index): PreviewedChange => {
      const { path, version, isSecret } = change;
      const now = entryAt(path);
      const shown = {
        kind: version ? (now ? "change" : "create") : "delete",
        path,
        note: noteOn(change, whole.get(path)),
      } as const;
      if (!version?.content || rank(change) === 2 || index >= MOST_DIFFS) return shown;
      // A secret hidden from the agent must not reach it in a diff that somebody pastes.
      if (isSecret) return { ...shown, note: "secret, not shown" };
      const isShort =
        version.size <= LONGEST_DIFFED && (!now?.isFile() || (now.size <= LONGEST_DIFFED && now.mode & 0o400));
      const texts = isShort
        ? [now?.isFile() ? readFileSync(onDisk(path), "utf8") : "", contents.read(version).toString()]
        : [];
      const diff = isShort && !texts.join().includes("\0") ? hunks(texts[0] ?? "", texts[1] ?? "") : undefined;
      return diff ? { ...shown, diff } : { ...shown, note: shown.note ?? "binary or large" };
    });
  return [...changed, ...turnedOn];
}

function noteOn({ version, expected }: HeldChange, files: number | undefined): string | undefined {
  if (files !== undefined)
    return `${version && version.kind !== "folder" ? "replaces a folder of " : ""}${plural(files, "file")}`;
  if (version?.link !== undefined) return `link to ${version.link}`;
  return version && expected && version.mode !== expected.mode
    ? `mode ${expected.mode.toString(8)} to ${version.mode.toString(8)}`
    : undefined;
}
