import { closeSync, fstatSync, writeSync } from "node:fs";
import { Socket } from "node:net";
import { codeOf } from "../model/errors.ts";
import { handOver } from "../os/hand-over.ts";
import { fileIdentity } from "../os/identity.ts";
import { drained, Output } from "../os/output.ts";
import { openPipe } from "../os/pipe.ts";
import { type Exit, type Launch, Launched } from "./launch.ts";

const PASSED_SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT", "SIGUSR1", "SIGUSR2", "SIGWINCH"] as const;

export interface AttachOptions {
  readonly timeout?: number;
  readonly signal: AbortSignal;
  /** A person is at the terminal. */
  readonly isInteractive: boolean;
}

/** Runs a launch on this process's own streams, and passes this process's signals on to it. */
export async function runAttached(
  launch: Launch,
  { timeout, signal, isInteractive }: AttachOptions,
): Promise<Exit & { errors: string }> {
  // Stderr is tapped so that errors can be explained, but not for a terminal or a job that outlives this process.
  const tap = launch.confined && !launch.lingers && !isInteractive ? new ErrorTap() : undefined;
  const launched = new Launched(
    launch,
    ["inherit", tap?.takesOutput ? tap.descriptor : "inherit", tap?.descriptor ?? "inherit"],
    isInteractive,
  );
  tap?.start();

  // The handlers are never removed: a late signal must not kill this process while the changes are settled.
  for (const name of PASSED_SIGNALS) process.on(name, () => launched.signal(name));
  const exit = await launched.watch(timeout, signal);
  return { ...exit, errors: (await tap?.end()) ?? "" };
}

/** Copies a command's standard error to this process's, and remembers the end of it. */
class ErrorTap {
  readonly descriptor: number;
  /** stdout and stderr lead to one file or pipe, and tapping only one would change their order. */
  readonly takesOutput: boolean;
  readonly #source: number;
  readonly #seen = new Output(0);
  #reader: Socket | undefined;

  constructor() {
    ({ read: this.#source, write: this.descriptor } = openPipe());
    const [output, errors] = [fstatSync(1), fstatSync(2)];
    this.takesOutput = fileIdentity(output) === fileIdentity(errors) && !output.isCharacterDevice();
  }

  start(): void {
    closeSync(this.descriptor);
    const reader = new Socket({ fd: this.#source, readable: true, writable: false });
    reader
      .on("error", () => {})
      .on("data", (chunk: Buffer) => {
        this.#seen.add(chunk);
        // If our reader has gone, the command gets the broken pipe that it would get without the tap.
        if (!writeAll(2, chunk)) reader.destroy();
      });
    this.#reader = reader;
  }

  async end(): Promise<string> {
    await drained();
    // A process that the command left running still holds the pipe.
    if (this.#reader?.readable) handOver(this.#source, 2);
    this.#reader?.destroy();
    return this.#seen.tail;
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
