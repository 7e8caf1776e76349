import type { TextEdit } from "../model/effect.ts";
import { unlessThrown } from "../model/errors.ts";
import { chunksOf } from "../os/entries.ts";
import type { Survey } from "./survey.ts";

/** A file of this size is read in one piece. */
const LARGEST_EDITED = 250_000;

/** The text that a host's write will leave, if it can be known for sure. `null` if the host is likely to refuse it. */
export function promisedText({ path, content, edits, found }: Survey["changes"][number]): string | null | undefined {
  const stats = found[0]?.stats;
  if (content !== undefined || !edits || !stats?.isFile() || stats.size > LARGEST_EDITED) return content;
  const [bytes] = unlessThrown(() => Array.from(chunksOf(path, stats.size), (chunk) => chunk.toString())) ?? [];
  // Hosts differ in what they do to line ends, a byte order mark and other encodings.
  if (bytes === undefined || /[\r\ufeff\ufffd]/.test(bytes)) return undefined;
  return edits.reduce<string | null | undefined>((text, edit) => text && edited(text, edit), bytes);
}

function edited(text: string, { from, to, everywhere, wholeLines }: TextEdit): string | null | undefined {
  // A patch can say where it applies by other means, so one that does not fit here may still be made.
  if (wholeLines)
    return text.endsWith("\n") ? edited(`\n${text}`, { from: `\n${from}`, to: `\n${to}` })?.slice(1) : undefined;
  const parts = text.split(from);
  if (from !== "" && (everywhere ? parts.length < 2 : parts.length !== 2)) return null;
  // Some hosts take the line's end away with a text that is replaced by nothing.
  const isClear = from !== "" && (to !== "" || from.endsWith("\n"));
  return isClear ? parts.join(to) : undefined;
}
