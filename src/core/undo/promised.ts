import type { TextEdit } from "../model/effect.ts";
import { unlessThrown } from "../model/errors.ts";
import { chunksOf } from "../os/entries.ts";
import { checksum, type KeptChange, type Stamp } from "./kept.ts";
import type { Results } from "./results.ts";
import type { Survey } from "./survey.ts";

/** A file of this size is read in one piece. */
const LARGEST_EDITED = 250_000;

type Promised = Pick<KeptChange, "promised" | "result" | "hasAnyLineEnds" | "isUnsure">;

/** What can be known beforehand of the text that a host's write will leave. */
export function promiseOf({ path, content, edits, found }: Survey["changes"][number], results: Results): Promised {
  const exactly = (text: string): Promised => ({ promised: checksum(text), result: results.ofText(path, text) });
  if (content !== undefined) return exactly(content);
  const stats = found[0]?.stats;
  if (!edits || !stats?.isFile() || stats.size > LARGEST_EDITED) return {};
  const [old] = unlessThrown(() => Array.from(chunksOf(path, stats.size), (chunk) => chunk.toString())) ?? [];
  if (old === undefined || old.includes("\ufffd")) return {};

  const isPlain = plain(old) === old;
  const applied = isPlain ? edits : edits.map((edit) => ({ ...edit, from: plain(edit.from), to: plain(edit.to) }));
  const text = applied.reduce<string | null | undefined>((text, edit) => text && edited(text, edit), plain(old));
  if (text === undefined) return {};
  if (text === null) return { isUnsure: true };
  return isPlain ? exactly(text) : { promised: checksum(text), hasAnyLineEnds: true };
}

/** Whether a file holds the text that a host was to write. Its write leaves the mode as it was. */
export function isAsPromised(change: KeptChange, { kind, mode }: Stamp, read: () => string): boolean {
  const [old] = change.before;
  if (kind !== "file" || (old?.kind === "file" && old.mode !== mode)) return false;
  return checksum(change.hasAnyLineEnds ? plain(read()) : read()) === change.promised;
}

/** Hosts differ in what they do to line ends and a byte order mark. */
function plain(text: string): string {
  return text.replace(/^\ufeff|\r/g, "");
}

/** `null` if the edit does not fit, so that the host is likely to refuse it. `undefined` if hosts differ. */
function edited(text: string, { from, to, everywhere, wholeLines }: TextEdit): string | null | undefined {
  // A patch can say where it applies by other means, so one that does not fit here may still be made.
  if (wholeLines)
    return text.endsWith("\n") ? edited(`\n${text}`, { from: `\n${from}`, to: `\n${to}` })?.slice(1) : undefined;
  if (from === "") return undefined;
  const parts = text.split(from);
  if (everywhere ? parts.length < 2 : parts.length !== 2) return null;
  // Some hosts take the line's end away with a text that is replaced by nothing.
  const mayJoinLines = to === "" && !from.endsWith("\n") && text.includes(`${from}\n`);
  return mayJoinLines ? undefined : parts.join(to);
}
