import { fstatSync, readSync, write, writeSync } from "node:fs";
import { Socket } from "node:net";
import { codeOf } from "../model/errors.ts";
import { Output, TAIL_BYTES } from "../os/output.ts";
import { widenPipe } from "../os/pipe.ts";
import type { ReplacingStream } from "../secrets/replacer.ts";

const CHUNK_BYTES = 1 << 20;
const USUAL_PIPE_BYTES = 1 << 16;
/** More than a pipe holds. What comes after it is a job's, which may never stop. */
const MOST_LEFT_CHUNKS = 32;

/** Copies what a command writes to one of this process's streams, through a mask, and remembers the end of it. */
export class Tap {
  readonly source: number;
  readonly target: number;
  readonly seen = new Output(0);
  readonly stream: ReplacingStream;
  /** Settles once every writer has gone, or the target's reader has. */
  readonly closed: Promise<void>;
  readonly #buffer = Buffer.allocUnsafeSlow(CHUNK_BYTES);
  readonly #reader: Socket;
  readonly #isFile: boolean;
  #passing: Promise<unknown> = Promise.resolve();
  #isDraining = false;
  #isWide = false;

  constructor(source: number, target: number, stream: ReplacingStream) {
    this.source = source;
    this.target = target;
    this.stream = stream;
    this.#isFile = fstatSync(target).isFile();
    const options = {
      fd: source,
      readable: true,
      writable: false,
      onread: { buffer: this.#buffer, callback: this.#onRead },
    };
    this.#reader = fstatSync(source).isCharacterDevice()
      ? new (process.getBuiltinModule("node:tty").ReadStream)(source, options)
      : new Socket(options);
    this.closed = new Promise((done) =>
      this.#reader
        .on("error", () => {})
        .on("close", () => done())
        .resume(),
    );
  }

  /** Passes on all that has been written so far, and reads no more. True if a process can still write. */
  async drain(): Promise<boolean> {
    this.#isDraining = true;
    this.#reader.pause();
    await this.#passing;
    for (let count = 0; count < MOST_LEFT_CHUNKS && !this.#reader.destroyed; count++) {
      let length = 0;
      try {
        length = readSync(this.source, this.#buffer);
      } catch (error) {
        if (codeOf(error) === "EAGAIN") break;
      }
      if (length === 0) return false;
      await this.#pass(this.stream.write(this.#buffer.subarray(0, length)));
    }
    return !this.#reader.destroyed;
  }

  /** Passes on what was held back as the possible start of a value, unless another process `goesOn` with it. */
  async close(goesOn = false): Promise<void> {
    await this.#passing;
    if (!goesOn) await this.#pass(this.stream.end());
    this.#reader.destroy();
  }

  /** Reading pauses until the bytes are out, so a slow reader slows the command and not this process's signals. */
  readonly #onRead = (length: number): boolean => {
    // Each chunk costs several switches between processes, so a command that fills its pipe gets a wider one.
    if (length === USUAL_PIPE_BYTES && !this.#isWide) this.#isWide = widenPipe(this.source, CHUNK_BYTES);
    const bytes = this.stream.write(this.#buffer.subarray(0, length));
    this.#passing = this.#pass(bytes).then(() => this.#isDraining || this.#reader.resume());
    return false;
  };

  async #pass(bytes: Buffer): Promise<void> {
    if (bytes.length === 0) return;
    this.seen.add(Buffer.from(bytes.subarray(-TAIL_BYTES)));
    const isWritten = this.#isFile ? writeAll(this.target, bytes) : await writeAllLater(this.target, bytes);
    // If our reader has gone, the command gets the broken pipe that it would get without the tap.
    if (!isWritten) this.#reader.destroy();
  }
}

/** Says whether all was written. `process.stderr` would make a pipe that the command shares non-blocking. */
export function writeAll(descriptor: number, bytes: Buffer): boolean {
  for (let sent = 0; sent < bytes.length; ) {
    try {
      sent += writeSync(descriptor, bytes, sent);
    } catch (error) {
      if (codeOf(error) !== "EAGAIN") return false;
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 1);
    }
  }
  return true;
}

export function writeAllLater(descriptor: number, bytes: Buffer): Promise<boolean> {
  return new Promise((done) => {
    const from = (sent: number): void =>
      write(descriptor, bytes, sent, bytes.length - sent, null, (error, count) => {
        if (error?.code === "EAGAIN") setTimeout(from, 1, sent);
        else if (error || sent + count === bytes.length) done(!error);
        else from(sent + count);
      });
    from(0);
  });
}

/** For a server, which runs no longer than this process. */
export function copyToErrors(source: Socket | undefined, stream: ReplacingStream): void {
  source?.on("data", (chunk: Buffer) => writeAll(2, stream.write(chunk))).on("close", () => writeAll(2, stream.end()));
}
