import { closeSync, statSync } from "node:fs";
import type { Socket } from "node:net";
import type { Writable } from "node:stream";
import { fileIdentity } from "../../core/os/identity.ts";
import { drained, noteLines, Output } from "../../core/os/output.ts";
import type { Launched } from "../../core/sandbox/launch.ts";
import type { Masks } from "../../core/secrets/mask.ts";
import { Replacer } from "../../core/secrets/replacer.ts";
import { borrowInput, borrowOutput, isNullDevice } from "../../core/supervisor/launcher/borrow.ts";

/** The descriptors on which `bin/ambit-run.bash` holds them. */
const [INPUT, OUTPUT, ERRORS] = [0, 6, 2];

/** A waiting script's standard streams, on which the resident runs its command. */
export class BorrowedStreams {
  input: number | "ignore" = "ignore";
  /** Output and errors lead to one place, where copying them apart would change their order. */
  readonly isMerged: boolean;
  /** Of output and of errors. */
  readonly #targets: Writable[] = [];
  readonly #sources: Socket[] = [];
  /** Each passes on what was held back as the possible start of a secret. */
  readonly #flushes: (() => void)[] = [];
  readonly #errors = new Output(0);
  #isDraining = false;

  /** Throws for a terminal, and where the kernel refuses. */
  constructor(pid: number) {
    const identityOf = (descriptor: number): string => {
      const stats = statSync(`/proc/${pid}/fd/${descriptor}`);
      if (stats.isCharacterDevice() && !isNullDevice(pid, descriptor))
        throw new Error("A terminal cannot be borrowed.");
      return fileIdentity(stats);
    };
    const [, output, errors] = [INPUT, OUTPUT, ERRORS].map(identityOf);
    this.isMerged = output === errors;
    try {
      if (!isNullDevice(pid, INPUT)) this.input = borrowInput(pid, INPUT);
      for (const descriptor of this.isMerged ? [ERRORS] : [OUTPUT, ERRORS])
        this.#targets.push(borrowOutput(pid, descriptor).on("error", () => {}));
    } catch (error) {
      this.close();
      throw error;
    }
  }

  /** The end of what the command wrote to standard error. */
  get errors(): string {
    return this.#errors.tail;
  }

  /** Copies the command's output through the masks, for as long as any of its processes can write. */
  copyFrom({ pipes: [, output, errors] }: Launched, masks: Masks): void {
    const replacer = new Replacer(masks);
    for (const [source, target] of [
      [output, this.#targets[0]],
      [errors, this.#targets.at(-1)],
    ] as [Socket, Writable][]) {
      const stream = replacer.stream();
      const pass = (bytes: Buffer): void => {
        if (bytes.length === 0) return;
        if (source === errors) this.#errors.add(bytes);
        if (!target.write(bytes) && !this.#isDraining) source.pause();
      };
      const flush = (): void => pass(stream.end());
      source.on("data", (chunk: Buffer) => pass(stream.write(chunk)));
      source.on("end", flush).on("error", () => {});
      this.#flushes.push(flush);
      // If the reader has gone, the command gets the broken pipe that it would get without the copy.
      target.on("drain", () => source.resume()).on("close", () => source.destroy());
      this.#sources.push(source);
    }
  }

  /** Takes in what a command that has exited left in its pipes. */
  async drain(): Promise<void> {
    this.#isDraining = true;
    for (const source of this.#sources) source.resume();
    await drained();
    this.#isDraining = false;
  }

  /** Settles once Ambit's notes, and all before them, are written. */
  async tell(notes: readonly string[], hasJobs = false): Promise<void> {
    if (!hasJobs) for (const flush of this.#flushes) flush();
    const lines = noteLines(notes, this.errors);
    if (lines) this.#targets.at(-1)?.write(lines);
    await Promise.all(this.#targets.map(flushed));
  }

  /** A background job keeps the output open until it ends. */
  close(): void {
    if (typeof this.input === "number") closeSync(this.input);
    this.input = "ignore";
    const ended = this.#sources.map(
      (source) => source.readableEnded || source.closed || new Promise((done) => source.on("close", done)),
    );
    void Promise.all(ended).then(() => this.#targets.map((target) => flushed(target).then(() => target.destroy())));
  }

  /** For when nobody may be reading any more. */
  abandon(): void {
    for (const target of this.#targets) target.destroy();
  }
}

async function flushed(target: Writable): Promise<void> {
  if (target.writableLength > 0 && !target.destroyed) await new Promise((done) => target.write("", done));
}
