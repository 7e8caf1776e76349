import { closeSync } from "node:fs";
import { ReadStream } from "node:tty";
import { shellQuote } from "../../core/model/text.ts";
import type { Stream } from "../../core/os/child.ts";
import { copySize, isTerminal, makeRaw, openPseudoTerminal } from "../../core/os/terminal.ts";
import { Tap, writeAllLater } from "../../core/sandbox/tap.ts";
import { Replacer } from "../../core/secrets/replacer.ts";

/** Runs its arguments as a foreground job. When that is stopped it stops itself, which Ambit takes as a sign. */
const JOB_CONTROL = `exec 2>/dev/null
"$@" 2>&9 9>&-; status=$?
while [[ $(jobs -s) ]]; do kill -STOP $$; fg >/dev/null; status=$?; done
exit $status`;

/**
 * Gives an agent a terminal of its own, and passes keys, output and sizes between that and the person's. The real one
 * stays outside the sandbox, which could otherwise type into the person's shell.
 */
export class TerminalRelay {
  /** The agent's standard streams. */
  readonly streams: readonly [Stream, Stream, Stream];
  readonly #master: number;
  readonly #slave: number;
  #restore: (() => void) | undefined;
  #keys: ReadStream | undefined;
  #output: Tap | undefined;

  private constructor() {
    ({ master: this.#master, slave: this.#slave } = openPseudoTerminal(0));
    this.streams = [this.#slave, this.#slave, isTerminal(2) ? this.#slave : "inherit"];
  }

  /** `undefined` unless a person both types and reads at a terminal. In a pipeline, others share it. */
  static open(): TerminalRelay | undefined {
    return isTerminal(0) && isTerminal(1) ? new TerminalRelay() : undefined;
  }

  /** Text for bash that makes the terminal the program's controlling one, for Ctrl-C, Ctrl-Z and `/dev/tty`. */
  script(argv: readonly string[]): string {
    const words = ["bash", "--norc", "-m", "-c", JOB_CONTROL, "bash", ...argv].map(shellQuote).join(" ");
    // The first terminal that a session's leader opens becomes that.
    return `: <>/proc/self/fd/0; exec ${words} 9>&2 2>/dev/tty`;
  }

  start(): void {
    this.#output = new Tap(this.#master, 1, new Replacer([]).stream());
    process.on("SIGWINCH", this.#resize).on("exit", this.#cook);
    this.#restore = makeRaw(0);
    const keys = new ReadStream(0).on("error", () => {});
    this.#keys = keys.on("data", (bytes: Buffer) => {
      keys.pause();
      void writeAllLater(this.#master, bytes).then(() => keys.resume());
    });
  }

  /** Hands the terminal back to the person's shell, and returns after `fg`. */
  suspend(): void {
    this.#cook();
    process.kill(0, "SIGTSTP");
    this.#restore = makeRaw(0);
    this.#resize();
  }

  async close(): Promise<void> {
    process.off("SIGWINCH", this.#resize);
    this.#keys?.destroy();
    await this.#output?.drain();
    await this.#output?.close();
    closeSync(this.#slave);
    this.#cook();
  }

  readonly #resize = (): void => copySize(0, this.#slave);

  readonly #cook = (): void => {
    this.#restore?.();
    this.#restore = undefined;
  };
}
