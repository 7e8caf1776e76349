import type { Socket } from "node:net";
import { type Child, spawnChild } from "../../os/child.ts";
import type { Environment } from "../../os/places.ts";
import { sendSignal } from "../../os/processes.ts";

/** Long enough to touch a security key or to answer a dialog on the desktop. */
const PATIENCE_MS = 30_000;
const LAST_WORDS_MS = 50;

export interface Finished {
  readonly status: number;
  readonly stdout: Buffer;
  readonly stderr: Buffer;
}

/** A program that uses a login of the user's. It has no terminal to ask at, and no folder of the agent's. */
export class Outside {
  readonly stdin: Socket;
  readonly stdout: Socket;
  readonly stderr: Socket;
  /** Rejects if the program is missing, or stays silent for so long that it must be waiting for a person. */
  readonly status: Promise<number>;
  readonly #child: Child;

  constructor([file = "", ...args]: readonly string[], env: Environment, signal: AbortSignal) {
    signal.throwIfAborted();
    this.#child = spawnChild(file, args, ["in", "out", "out"], { cwd: "/", env, detached: true });
    [this.stdin, this.stdout, this.stderr] = this.#child.pipes as [Socket, Socket, Socket];
    for (const stream of [this.stdin, this.stdout, this.stderr]) stream.on("error", () => {});
    this.status = this.#watch(file, signal);
  }

  static async run(
    argv: readonly string[],
    env: Environment,
    signal: AbortSignal,
    input: Buffer | string = "",
  ): Promise<Finished> {
    const program = new Outside(argv, env, signal);
    const [stdout, stderr]: [Buffer[], Buffer[]] = [[], []];
    program.stdout.on("data", (chunk: Buffer) => stdout.push(chunk));
    program.stderr.on("data", (chunk: Buffer) => stderr.push(chunk));
    program.stdin.end(input);
    return { status: await program.status, stdout: Buffer.concat(stdout), stderr: Buffer.concat(stderr) };
  }

  async #watch(file: string, signal: AbortSignal): Promise<number> {
    const kill = (): void => {
      void this.#child.pid.then((pid) => pid && sendSignal(-pid, "SIGKILL"));
      this.stdout.destroy();
    };
    let isStuck = false;
    const patience = setTimeout(() => {
      isStuck = true;
      kill();
    }, PATIENCE_MS);
    this.stdout.once("data", () => clearTimeout(patience));
    signal.addEventListener("abort", kill);
    const [output, errors] = [this.stdout, this.stderr].map(
      (stream) => new Promise((done) => stream.on("close", done)),
    );
    const [exit] = await Promise.all([this.#child.exit, output]);
    clearTimeout(patience);
    signal.removeEventListener("abort", kill);
    // A shared SSH connection runs on, and keeps this stream open.
    await Promise.race([errors, new Promise((done) => setTimeout(done, LAST_WORDS_MS).unref())]);
    this.stderr.destroy();
    if (isStuck)
      throw new Error(
        `${file} gave no answer in ${PATIENCE_MS / 1000} seconds. It may have waited for a passphrase or PIN.`,
      );
    if (exit.code === null && !exit.signal) throw new Error(`${file} was not found outside the sandbox.`);
    return exit.code ?? 1;
  }
}
