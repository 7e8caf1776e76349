import { readSync } from "node:fs";
import { AmbitError } from "../../core/model/errors.ts";
import { cFunction } from "../../core/os/native.ts";

export const LARGEST_INPUT = 64 << 20;
/** Hosts write a call at once. Some would let the call pass if the hook waited until their timeout. */
export const INPUT_PATIENCE_MS = 8000;

const poll = cFunction("int poll(void *, unsigned long, int)");
const POLLIN = 1;

/** Reads to the end, or to just past the limit. Throws if the end does not come in time. */
export function readStandardInput(): string {
  const deadline = Date.now() + INPUT_PATIENCE_MS;
  const chunks: Buffer[] = [];
  for (let size = 0; size <= LARGEST_INPUT; ) {
    const chunk = nextChunk(deadline);
    if (chunk.length === 0) break;
    chunks.push(chunk);
    size += chunk.length;
  }
  return Buffer.concat(chunks).toString();
}

/** Nothing can stop a read that blocks, so `poll` does the waiting. */
function nextChunk(deadline: number): Buffer {
  const chunk = Buffer.allocUnsafe(1 << 16);
  // A `struct pollfd` for descriptor 0, whose `events` follow the descriptor's four bytes.
  const watched = Uint8Array.of(0, 0, 0, 0, POLLIN, 0, 0, 0);
  for (let left = deadline - Date.now(); left > 0; left = deadline - Date.now()) {
    if (poll(watched, 1, left) > 0) return chunk.subarray(0, readSync(0, chunk));
  }
  throw new AmbitError(`The hook's input did not end within ${INPUT_PATIENCE_MS / 1000} s. Close it after one call.`);
}
