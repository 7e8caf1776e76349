import { fileUnder } from "../model/lists.ts";

const LONGEST_SKIP = 255;
const NOTHING: Buffer = Buffer.alloc(0);

interface Replacement {
  readonly from: Buffer;
  readonly to: Buffer;
}

/** Takes the chunks of one stream in order, and gives the bytes that may be passed on. */
export interface ReplacingStream {
  write(chunk: Buffer): Buffer;
  /** The bytes that wait for the next chunk. */
  held(): Buffer;
  end(): Buffer;
}

/**
 * Replaces many texts at once, the leftmost first and of those the longest. It skips through its input as Wu and
 * Manber's search does, so its speed depends on the shortest text and hardly on their number.
 */
export class Replacer {
  /** The length of the start of each text that is indexed. */
  readonly #window: number;
  readonly #longest: number;
  /** By a window's last two bytes: how far it can move before it may hold the start of a text. */
  readonly #skips: Uint8Array;
  readonly #byWindowEnd = new Map<number, Replacement[]>();
  readonly #byFirstByte = new Map<number, Replacement[]>();

  /** A text of fewer than two bytes is passed over. */
  constructor(pairs: Iterable<readonly [from: string, to: string]>) {
    const all = [...new Map(pairs)]
      .map(([from, to]) => ({ from: Buffer.from(from), to: Buffer.from(to) }))
      .filter(({ from }) => from.length > 1)
      .sort((a, b) => b.from.length - a.from.length);
    this.#longest = all[0]?.from.length ?? 0;
    this.#window = Math.min(all.at(-1)?.from.length ?? LONGEST_SKIP, LONGEST_SKIP);
    this.#skips = new Uint8Array(all.length > 0 ? 1 << 16 : 0).fill(this.#window - 1);
    for (const replacement of all) {
      const { from } = replacement;
      for (let end = 1; end < this.#window; end++) {
        const pair = from.readUInt16BE(end - 1);
        this.#skips[pair] = Math.min(this.#skips[pair] as number, this.#window - 1 - end);
      }
      fileUnder(this.#byWindowEnd, from.readUInt16BE(this.#window - 2), replacement);
      fileUnder(this.#byFirstByte, from[0] as number, replacement);
    }
  }

  get isEmpty(): boolean {
    return this.#longest === 0;
  }

  inText(text: string): string {
    if (this.isEmpty) return text;
    const bytes = Buffer.from(text);
    const replaced = this.inBytes(bytes);
    return replaced.equals(bytes) ? text : replaced.toString();
  }

  inBytes(bytes: Buffer): Buffer {
    return this.#replace(bytes, true).done;
  }

  /** Holds back only an end of a chunk that may be the start of a text, so prompts and progress are not delayed. */
  stream(): ReplacingStream {
    let held = NOTHING;
    const pass = (chunk: Buffer, isLast: boolean): Buffer => {
      const { done, rest } = this.#replace(held.length > 0 ? Buffer.concat([held, chunk]) : chunk, isLast);
      held = rest.length > 0 ? Buffer.from(rest) : NOTHING;
      return done;
    };
    return { write: (chunk) => pass(chunk, false), held: () => held, end: () => pass(NOTHING, true) };
  }

  #replace(bytes: Buffer, isLast: boolean): { done: Buffer; rest: Buffer } {
    if (this.isEmpty) return { done: bytes, rest: NOTHING };
    const [skips, last] = [this.#skips, this.#window - 1];
    const parts: Buffer[] = [];
    let copied = 0;
    let limit = isLast ? bytes.length : this.#unfinishedFrom(bytes, 0);
    for (let start = 0; start < limit && start + last < bytes.length; ) {
      const pair = ((bytes[start + last - 1] as number) << 8) | (bytes[start + last] as number);
      const skip = skips[pair] as number;
      const found = skip === 0 ? this.#matchAt(bytes, start, pair) : undefined;
      if (!found) {
        start += skip || 1;
        continue;
      }
      parts.push(bytes.subarray(copied, start), found.to);
      copied = start += found.from.length;
      if (copied > limit) limit = this.#unfinishedFrom(bytes, copied);
    }
    const tail = bytes.subarray(copied, limit);
    return { done: parts.length > 0 ? Buffer.concat([...parts, tail]) : tail, rest: bytes.subarray(limit) };
  }

  #matchAt(bytes: Buffer, start: number, pair: number): Replacement | undefined {
    for (const replacement of this.#byWindowEnd.get(pair) ?? [])
      if (sharedLength(bytes, start, replacement.from) === replacement.from.length) return replacement;
    return undefined;
  }

  /** The first place from which all the rest of `bytes` is the start of a longer text. */
  #unfinishedFrom(bytes: Buffer, earliest: number): number {
    for (let start = Math.max(earliest, bytes.length - this.#longest + 1); start < bytes.length; start++) {
      const left = bytes.length - start;
      for (const { from } of this.#byFirstByte.get(bytes[start] as number) ?? [])
        if (from.length > left && sharedLength(bytes, start, from) === left) return start;
    }
    return bytes.length;
  }
}

function sharedLength(bytes: Buffer, start: number, text: Buffer): number {
  const most = Math.min(text.length, bytes.length - start);
  let length = 0;
  while (length < most && bytes[start + length] === text[length]) length++;
  return length;
}
