import { readSync } from "node:fs";
import { AmbitError, codeOf } from "../model/errors.ts";

export const LARGEST_INPUT = 64 << 20;
/** Hosts write a call at once. A hook that waited for their timeout would let it pass on some. */
export const INPUT_PATIENCE_MS = 8000;
const PAUSE_MS = 0.2;

/** Reads to the end, or to just past the limit. Throws if the end does not come in time. */
export function readStandardInput(): string {
  makeNonBlocking();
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

function nextChunk(deadline: number): Buffer {
  const chunk = Buffer.allocUnsafe(1 << 16);
  for (let pause = PAUSE_MS; Date.now() < deadline; pause *= 1.1) {
    try {
      return chunk.subarray(0, readSync(0, chunk));
    } catch (error) {
      if (codeOf(error) !== "EAGAIN") throw error;
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, pause);
    }
  }
  throw new AmbitError(`The hook's input did not end within ${INPUT_PATIENCE_MS / 1000} s. Close it after one call.`);
}

/** Nothing can stop a read that blocks. `process.stdin` does this too, but takes as long to load as a decision takes. */
function makeNonBlocking(): void {
  try {
    const { Pipe, constants } = Reflect.get(process, "binding")("pipe_wrap");
    new Pipe(constants.SOCKET).open(0);
  } catch {
    process.stdin.pause();
  }
}
