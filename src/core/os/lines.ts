import type { Readable } from "node:stream";
import { LimitError } from "../model/errors.ts";

const MAX_LINE_BYTES = 256 * 2 ** 20;
const NEWLINE = 0x0a;

/** Hands over each line that is not blank, in time linear in its length. Settles when the stream ends. */
export function readLines(stream: Readable, onLine: (line: string) => void, limit = MAX_LINE_BYTES): Promise<void> {
  let parts: Buffer[] = [];
  let size = 0;
  const finishLine = (last: Buffer): void => {
    const line = (size === 0 ? last : Buffer.concat([...parts, last])).toString().trim();
    parts = [];
    size = 0;
    if (line !== "") onLine(line);
  };
  return new Promise((resolve, reject) => {
    stream.on("data", (chunk: Buffer) => {
      let start = 0;
      for (let end = chunk.indexOf(NEWLINE); end >= 0; end = chunk.indexOf(NEWLINE, start)) {
        finishLine(chunk.subarray(start, end));
        start = end + 1;
      }
      if (start === chunk.length) return;
      parts.push(chunk.subarray(start));
      size += chunk.length - start;
      if (size > limit) stream.destroy(new LimitError(`sent a message of more than ${limit / 2 ** 20} MB`));
    });
    stream.on("error", reject);
    stream.on("close", resolve);
    stream.on("end", () => {
      finishLine(Buffer.alloc(0));
      resolve();
    });
  });
}
