import { fileUnder } from "../model/lists.ts";

const WIDEST_WINDOW = 8;
const SPACE = 0x20;
const ALPHANUMERIC = /[A-Za-z\d]/;
// biome-ignore lint/suspicious/noControlCharactersInRegex: it is a terminal's control sequence.
const ENDS_IN_CONTROL_SEQUENCE = /\x1b\[[\d;?>]*[A-Za-z]$/;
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
 * Replaces many texts at once, the leftmost first and of those the longest.
 *
 * Whoever writes the input must not learn a text a byte at a time, by offering guesses at its start. So neither what
 * is held back nor the time taken depends on how much of a word was right. That rules out a search that skips: this
 * one rolls a hash with a random key over each byte, and compares whole texts where the hash is that of a text's start.
 * The writer can still learn which signs the texts have and the longest's length, and test a whole text or its start.
 */
export class Replacer {
  /** Longest first. */
  readonly #all: readonly Replacement[];
  /** The length of the start of each text that is hashed. */
  readonly #window: number;
  /** A byte has left the hash after `window` of these shifts. */
  readonly #shift: number;
  readonly #key = new Int32Array(256);
  /** By a hash's upper half: whether `byHash` may have it. */
  readonly #filter: Uint8Array;
  readonly #byHash = new Map<number, Replacement[]>();
  #wordBytes: Uint8Array | undefined;

  /** A text of fewer than two bytes is passed over. */
  constructor(pairs: Iterable<readonly [from: string, to: string]>) {
    this.#all = [...new Map(pairs)]
      .map(([from, to]) => ({ from: Buffer.from(from), to: Buffer.from(to) }))
      .filter(({ from }) => from.length > 1)
      .sort((a, b) => b.from.length - a.from.length);
    this.#window = Math.min(this.#all.at(-1)?.from.length ?? WIDEST_WINDOW, WIDEST_WINDOW);
    this.#shift = Math.ceil(32 / this.#window);
    this.#filter = new Uint8Array(this.isEmpty ? 0 : 1 << 16);
    if (!this.isEmpty) for (let byte = 0; byte < 256; byte++) this.#key[byte] = Math.random() * 2 ** 32;
    for (const replacement of this.#all) {
      const hash = this.#hashOf(replacement.from, 0, this.#window);
      this.#filter[hash >>> 16] = 1;
      fileUnder(this.#byHash, hash, replacement);
    }
  }

  get isEmpty(): boolean {
    return this.#all.length === 0;
  }

  inText(text: string): string {
    if (this.isEmpty) return text;
    const bytes = Buffer.from(text);
    const replaced = this.inBytes(bytes);
    return replaced === bytes ? text : replaced.toString();
  }

  /** Gives `bytes` itself if it holds no text. */
  inBytes(bytes: Buffer): Buffer {
    return this.#replace(bytes, true).done;
  }

  /** Holds back only an unfinished word at the end of a chunk, so lines and most prompts are not delayed. */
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
    const parts: Buffer[] = [];
    let copied = 0;
    let limit = isLast ? bytes.length : this.#unfinishedFrom(bytes, 0);
    for (let match = this.#nextMatch(bytes, 0, limit); match; match = this.#nextMatch(bytes, copied, limit)) {
      parts.push(bytes.subarray(copied, match.start), match.to);
      copied = match.start + match.from.length;
      if (copied > limit) limit = this.#unfinishedFrom(bytes, copied);
    }
    if (copied === 0 && limit === bytes.length) return { done: bytes, rest: NOTHING };
    const tail = bytes.subarray(copied, limit);
    return { done: parts.length > 0 ? Buffer.concat([...parts, tail]) : tail, rest: bytes.subarray(limit) };
  }

  /** The first text that starts at `earliest` or later, and before `limit`. */
  #nextMatch(bytes: Buffer, earliest: number, limit: number): (Replacement & { start: number }) | undefined {
    const key = this.#key;
    const filter = this.#filter;
    const shift = this.#shift;
    const last = this.#window - 1;
    const stop = Math.min(limit + last, bytes.length);
    let hash = this.#hashOf(bytes, earliest, Math.min(earliest + last, stop));
    for (let end = earliest + last; end < stop; end++) {
      // Four bytes a turn while the filter has none of their hashes, which is nearly twice as fast.
      for (; end + 4 < stop; end += 4) {
        const a = ((hash << shift) + (key[bytes[end] as number] as number)) | 0;
        const b = ((a << shift) + (key[bytes[end + 1] as number] as number)) | 0;
        const c = ((b << shift) + (key[bytes[end + 2] as number] as number)) | 0;
        const d = ((c << shift) + (key[bytes[end + 3] as number] as number)) | 0;
        if (filter[a >>> 16] || filter[b >>> 16] || filter[c >>> 16] || filter[d >>> 16]) break;
        hash = d;
      }
      hash = ((hash << shift) + (key[bytes[end] as number] as number)) | 0;
      if (filter[hash >>> 16] === 0) continue;
      const found = this.#matchAt(bytes, end - last, hash);
      if (found) return { ...found, start: end - last };
    }
    return undefined;
  }

  #matchAt(bytes: Buffer, start: number, hash: number): Replacement | undefined {
    return this.#byHash
      .get(hash)
      ?.find(({ from }) => start + from.length <= bytes.length && agrees(bytes, start, from, from.length));
  }

  #hashOf(bytes: Buffer, start: number, end: number): number {
    let hash = 0;
    for (let at = start; at < end; at++)
      hash = ((hash << this.#shift) + (this.#key[bytes[at] as number] as number)) | 0;
    return hash;
  }

  /** Where the last word begins, or a text with blanks in it whose whole words lead up to that one. */
  #unfinishedFrom(bytes: Buffer, earliest: number): number {
    // A program may wait for the terminal's answer to it.
    if (ENDS_IN_CONTROL_SEQUENCE.test(bytes.toString("latin1", Math.max(0, bytes.length - 32)))) return bytes.length;
    const first = Math.max(earliest, bytes.length - (this.#all[0] as Replacement).from.length + 1);
    this.#wordBytes ??= wordBytesOf(this.#all);
    let word = bytes.length;
    while (word > first && this.#wordBytes[bytes[word - 1] as number]) word--;
    if (word === first) return word;
    const blank = bytes[word - 1] as number;
    let start = word;
    for (const { from } of this.#all) {
      for (let at = from.indexOf(blank); at >= 0 && word - 1 - at >= first; at = from.indexOf(blank, at + 1))
        if (at + 1 < from.length && agrees(bytes, word - 1 - at, from, at + 1)) start = Math.min(start, word - 1 - at);
    }
    return start;
  }
}

/** Words are made of all letters and digits, and of those other visible signs that some text has. */
function wordBytesOf(all: readonly Replacement[]): Uint8Array {
  const isInWord = Uint8Array.from({ length: 256 }, (_, byte) => Number(ALPHANUMERIC.test(String.fromCharCode(byte))));
  for (const { from } of all) for (const byte of from) if (byte > SPACE) isInWord[byte] = 1;
  return isInWord;
}

/** Whether `bytes` has the first `length` bytes of `text` at `start`. It takes as long wherever they differ. */
function agrees(bytes: Buffer, start: number, text: Buffer, length: number): boolean {
  let difference = 0;
  for (let at = 0; at < length; at++) difference |= (bytes[start + at] as number) ^ (text[at] as number);
  return difference === 0;
}
