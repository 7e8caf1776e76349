import type { TextEdit } from "../model/effect.ts";
import { unlessThrown } from "../model/errors.ts";
import { contentOfFile } from "../os/entries.ts";
import { checksum, type KeptChange, type Stamp } from "./kept.ts";
import type { Results } from "./results.ts";
import type { Survey } from "./survey.ts";

/** Working out an edit of a larger file would hold up the hook. */
const LARGEST_EDITED = 8_000_000;

type Promised = Pick<KeptChange, "promised" | "orPromised" | "result" | "hasAnyLineEnds" | "isUnsure">;

/** What can be known beforehand of the text that a host's write will leave. */
export function promiseOf({ path, content, edits, found }: Survey["changes"][number], results: Results): Promised {
  const exactly = (text: string): Promised => ({ promised: checksum(text), result: results.ofText(path, text) });
  if (content !== undefined) return exactly(content);
  const stats = found[0]?.stats;
  if (!edits || !stats?.isFile() || stats.size > LARGEST_EDITED) return {};
  const old = unlessThrown(() => contentOfFile(path, stats.size).toString());
  if (old === undefined || old.includes("\ufffd")) return {};

  const isPlain = plain(old) === old;
  const applied = isPlain ? edits : edits.map((edit) => ({ ...edit, from: plain(edit.from), to: plain(edit.to) }));
  const after = (joinsLines: boolean): string | null | undefined =>
    applied.reduce<string | null | undefined>((text, edit) => text && edited(text, edit, joinsLines), plain(old));
  const text = after(false);
  if (text === undefined) return {};
  if (text === null) return { isUnsure: true };
  const joined = (applied.some(({ to }) => to === "") ? after(true) : undefined) ?? text;
  if (isPlain && joined === text) return exactly(text);
  const orPromised = joined === text ? undefined : checksum(joined);
  return { promised: checksum(text), orPromised, ...(!isPlain && { hasAnyLineEnds: true }) };
}

/** Whether a file holds the text that a host was to write. Its write leaves the mode as it was. */
export function isAsPromised(change: KeptChange, { kind, mode }: Stamp, read: () => string): boolean {
  const [old] = change.before;
  if (kind !== "file" || (old?.kind === "file" && old.mode !== mode)) return false;
  return [change.promised, change.orPromised].includes(checksum(change.hasAnyLineEnds ? plain(read()) : read()));
}

/** Hosts differ in what they do to line ends and a byte order mark. */
function plain(text: string): string {
  return text.replace(/^\ufeff|\r/g, "");
}

/**
 * `null` if the edit does not fit, so that the host is likely to refuse it. `undefined` if hosts differ. Some hosts
 * take the line's end away with a text that is replaced by nothing, which is `joinsLines`.
 */
function edited(text: string, edit: TextEdit, joinsLines = false): string | null | undefined {
  const { from, to, everywhere, wholeLines } = edit;
  // A patch can say where it applies by other means, so one that does not fit here may still be made.
  if (wholeLines)
    return text.endsWith("\n") ? edited(`\n${text}`, { from: `\n${from}`, to: `\n${to}` })?.slice(1) : undefined;
  if (from === "") return undefined;
  const parts = text.split(from);
  if (everywhere ? parts.length < 2 : parts.length !== 2) return null;
  const takesLineEnd = joinsLines && to === "" && !from.endsWith("\n") && text.includes(`${from}\n`);
  return (takesLineEnd ? text.split(`${from}\n`) : parts).join(to);
}
