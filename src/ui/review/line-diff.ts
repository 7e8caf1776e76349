// Unified diffs of any size. Lines are in latin1, so that they keep their bytes whatever the file's encoding.
import { structuredPatch } from "diff";

const CONTEXT = 3;
const NEWLINE = 0x0a;
/** Past either limit, all between the first and the last difference is shown as replaced. Both hold on any machine. */
const [LARGEST_SEARCHED, MOST_EDITS] = [32_000_000, 3000];
const ROW = 32;
const NO_NEWLINE = "\\ No newline at end of file";

export function* diffLines(before: Buffer, after: Buffer): Generator<string> {
  const [from, to] = [before, after].map((bytes) => (): string => bytes.toString("latin1")) as [
    () => string,
    () => string,
  ];
  const isSearched = before.length > 0 && after.length > 0 && before.length + after.length <= LARGEST_SEARCHED;
  const patch =
    isSearched && structuredPatch("", "", from(), to(), "", "", { context: CONTEXT, maxEditLength: MOST_EDITS });
  if (!patch) return yield* replaced(before, after);
  for (const { oldStart, oldLines, newStart, newLines, lines } of patch.hunks) {
    yield `@@ -${range(oldStart, oldLines)} +${range(newStart, newLines)} @@`;
    yield* lines;
  }
}

/** For content that is not text: the rows of bytes that differ, each with its offset, in hex and as characters. */
export function* diffRows(before: Buffer, after: Buffer): Generator<string> {
  const row = (sign: string, offset: number, bytes: Buffer): string => {
    const characters = bytes.toString("latin1").replace(/[^ -~]/g, ".");
    return `${sign}${offset.toString(16).padStart(8, "0")}  ${bytes.toString("hex").padEnd(2 * ROW)}  ${characters}`;
  };
  for (let offset = 0; offset < Math.max(before.length, after.length); offset += ROW) {
    const [old, now] = [before.subarray(offset, offset + ROW), after.subarray(offset, offset + ROW)];
    if (old.equals(now)) continue;
    if (old.length > 0) yield row("-", offset, old);
    if (now.length > 0) yield row("+", offset, now);
  }
}

function range(start: number, count: number): string {
  return `${count === 0 ? start - 1 : start},${count}`;
}

/** One hunk, from the first line that differs to the last. */
function* replaced(before: Buffer, after: Buffer): Generator<string> {
  if (before.equals(after)) return;
  const shorter = Math.min(before.length, after.length);
  let [same, sameAtEnd] = [0, 0];
  while (same < shorter && before[same] === after[same]) same++;
  const start = lineStart(before, same);
  while (start + sameAtEnd < shorter && before.at(-1 - sameAtEnd) === after.at(-1 - sameAtEnd)) sameAtEnd++;
  const end = lineEnd(before, before.length - sameAtEnd);

  let [first, last] = [start, end];
  for (let line = 0; line < CONTEXT; line++) [first, last] = [lineStart(before, first - 1), lineEnd(before, last)];
  const growth = after.length - before.length;
  const number = countLines(before.subarray(0, first)) + 1;
  const [old, now] = [countLines(before.subarray(first, last)), countLines(after.subarray(first, last + growth))];
  yield `@@ -${range(number, old)} +${range(number, now)} @@`;
  yield* signed(" ", before.subarray(first, start));
  yield* signed("-", before.subarray(start, end));
  yield* signed("+", after.subarray(start, end + growth));
  yield* signed(" ", before.subarray(end, last));
}

function lineStart(bytes: Buffer, offset: number): number {
  return offset <= 0 ? 0 : bytes.lastIndexOf(NEWLINE, offset - 1) + 1;
}

function lineEnd(bytes: Buffer, offset: number): number {
  return bytes.indexOf(NEWLINE, offset) + 1 || bytes.length;
}

function countLines(bytes: Buffer): number {
  let count = 0;
  for (let offset = 0; offset < bytes.length; offset = lineEnd(bytes, offset)) count++;
  return count;
}

function* signed(sign: string, bytes: Buffer): Generator<string> {
  for (let offset = 0; offset < bytes.length; ) {
    const end = lineEnd(bytes, offset);
    const isWhole = bytes[end - 1] === NEWLINE;
    yield sign + bytes.toString("latin1", offset, isWhole ? end - 1 : end);
    if (!isWhole) yield NO_NEWLINE;
    offset = end;
  }
}
