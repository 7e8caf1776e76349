// Hosts keep a log of each session, which can grow far too large to read whole.
import { closeSync, openSync } from "node:fs";
import { readBytes } from "../../../core/audit/lines.ts";
import { reachableTarget } from "../../../core/os/entries.ts";

const CHUNK = 1 << 16;
/** Room for a key and its value. */
const ENTRY = 64;

/** At most `length` bytes from `start` on. Empty if there is no such file. */
export function textFrom(file: string, start: number, length: number = CHUNK + ENTRY): string {
  const read = (descriptor: number, size: number): Buffer =>
    readBytes(descriptor, start, Math.min(Math.max(size - start, 0), length));
  return reading(file, read)?.toString() ?? "";
}

/** The text at the last place where any of `keys` begins. */
export function lastEntry(file: string, keys: readonly string[]): string | undefined {
  return reading(file, (descriptor, size) => {
    for (let end = size; end > 0; end -= CHUNK) {
      const start = Math.max(end - CHUNK, 0);
      // Reaches a little into the next chunk, so that no entry is cut in two.
      const chunk = readBytes(descriptor, start, CHUNK + ENTRY);
      const last = Math.max(...keys.map((key) => chunk.lastIndexOf(key, end - start - 1)));
      if (last >= 0) return chunk.toString("latin1", last, last + ENTRY);
    }
    return undefined;
  });
}

function reading<T>(file: string, read: (descriptor: number, size: number) => T): T | undefined {
  const stats = reachableTarget(file);
  if (!stats?.isFile()) return undefined;
  const descriptor = openSync(file, "r");
  try {
    return read(descriptor, stats.size);
  } finally {
    closeSync(descriptor);
  }
}
