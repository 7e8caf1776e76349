import { readSync } from "node:fs";

const NEWLINE = 0x0a;
const BLOCK_SIZE = 256 * 1024;
/** Far above any record. Longer lines come in pieces, so that a damaged file cannot exhaust memory. */
const LONGEST_LINE = 8 * 1024 * 1024;

/** Whole lines of a file, with their newlines. */
export interface Block {
  readonly bytes: Buffer;
  /** The offset in the file of the first byte. */
  readonly start: number;
}

export function readBytes(descriptor: number, start: number, length: number): Buffer {
  const bytes = Buffer.allocUnsafe(length);
  return bytes.subarray(0, readSync(descriptor, bytes, 0, length, start));
}

/** The whole lines between two offsets. A last line without its newline is left out: it may still be growing. */
export function* blocksForward(descriptor: number, from: number, to: number): Generator<Block> {
  for (let start = from, length = BLOCK_SIZE; start < to; ) {
    const bytes = readBytes(descriptor, start, Math.min(length, to - start));
    const end = bytes.lastIndexOf(NEWLINE) + 1 || (bytes.length >= LONGEST_LINE ? bytes.length : 0);
    if (end === 0 && bytes.length < length) return;
    if (end > 0) yield { bytes: bytes.subarray(0, end), start };
    start += end;
    length = end > 0 ? BLOCK_SIZE : length * 2;
  }
}

/** The lines before an offset, the last block first. */
export function* blocksBackward(descriptor: number, to: number): Generator<Block> {
  for (let end = to, length = BLOCK_SIZE; end > 0; ) {
    const start = Math.max(0, end - length);
    const bytes = readBytes(descriptor, start, end - start);
    const skipped = start === 0 || length >= LONGEST_LINE ? 0 : bytes.indexOf(NEWLINE) + 1 || end - start;
    const found = start + skipped < end;
    if (found) yield { bytes: bytes.subarray(skipped, bytes.lastIndexOf(NEWLINE) + 1), start: start + skipped };
    end = start + skipped;
    length = found ? BLOCK_SIZE : length * 2;
  }
}

export interface Line {
  /** Without the newline. */
  readonly bytes: Buffer;
  /** The offset in the file at which the next line starts. */
  readonly end: number;
}

export function linesOf({ bytes, start }: Block): Line[] {
  const lines: Line[] = [];
  for (let from = 0; from < bytes.length; ) {
    const newline = bytes.indexOf(NEWLINE, from);
    const next = newline < 0 ? bytes.length : newline + 1;
    lines.push({ bytes: bytes.subarray(from, newline < 0 ? next : newline), end: start + next });
    from = next;
  }
  return lines;
}

export function startsLine(descriptor: number, offset: number): boolean {
  return offset === 0 || readBytes(descriptor, offset - 1, 1)[0] === NEWLINE;
}
