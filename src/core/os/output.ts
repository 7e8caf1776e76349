import { printable } from "../model/text.ts";

export const TAIL_BYTES = 16 << 10;

/** Collects a stream's first `limit` bytes, and separately its tail, where errors are. */
export class Output {
  isTruncated = false;
  readonly #chunks: Buffer[] = [];
  #room: number;
  #tail: Buffer = Buffer.alloc(0);

  constructor(limit: number) {
    this.#room = limit;
  }

  readonly add = (chunk: Buffer): void => {
    if (chunk.length > this.#room) this.isTruncated = true;
    if (this.#room > 0) this.#chunks.push(chunk.subarray(0, this.#room));
    this.#room = Math.max(0, this.#room - chunk.length);
    this.#tail = (chunk.length < TAIL_BYTES ? Buffer.concat([this.#tail, chunk]) : chunk).subarray(-TAIL_BYTES);
  };

  get text(): string {
    return Buffer.concat(this.#chunks).toString();
  }

  get tail(): string {
    return this.#tail.toString();
  }
}

/** Lets the event loop read what a process that has exited left in its pipes. A child of it may keep them open. */
export async function drained(): Promise<void> {
  await new Promise(setImmediate);
  await new Promise(setImmediate);
}

/** Ambit's sentences as lines to put after a command's own errors, which may end in the middle of a line. */
export function noteLines(notes: readonly string[], after: string): string {
  const lines = notes.map((note) => `ambit: ${note.split("\n").map(printable).join("\n       ")}\n`).join("");
  return lines && after && !after.endsWith("\n") ? `\n${lines}` : lines;
}
