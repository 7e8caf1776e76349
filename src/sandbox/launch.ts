import { type ChildProcess, spawn } from "node:child_process";
import type { Readable, Writable } from "node:stream";
import { REFUSED } from "../model/exit-status.ts";
import { sendSignal } from "../system/background.ts";
import type { Environment } from "../system/places.ts";
import { descendantsOf, processFile, runningProcesses } from "./processes.ts";

/** How to start a command that was admitted. Plain data, so that another process can do it with its own streams. */
export interface Launch {
  readonly file: string;
  readonly args: readonly string[];
  readonly cwd: string;
  readonly env: Environment;
  readonly confined: boolean;
  /** Some of its processes may outlive it, and keep its streams open. */
  readonly lingers: boolean;
  /** For bubblewrap: options that it reads from a pipe, out of other processes' sight. */
  readonly bubblewrap?: { readonly options: readonly string[]; readonly hasOwnPids: boolean };
}

export const OPTIONS_DESCRIPTOR = 3;
export const STATUS_DESCRIPTOR = 4;

export interface Exit {
  /** As a shell gives it: 128 plus its number after a signal, 127 for a program that is not there. */
  readonly status: number;
  /** Set where the command never began. */
  readonly failure?: "sandbox" | "program";
  /** It was cut short, so nothing of it may run on. */
  readonly stopped?: "timeout" | "abort";
}

type Stream = "pipe" | "inherit" | "ignore" | number;

const GRACE_MS = 1000;
const LONGEST_TIMEOUT = 2 ** 31 - 1;

/** A command that has been started. */
export class Launched {
  readonly child: ChildProcess;
  readonly exited: Promise<Exit>;
  /** The first process inside bubblewrap; `undefined` if there never is one. */
  readonly innerPid: Promise<number | undefined>;
  readonly #launch: Launch;
  readonly #ownsGroup: boolean;
  #hasExited = false;

  /** Only an unconfined command can `keepTerminal`, to ask its user for a password. */
  constructor(launch: Launch, streams: readonly [Stream, Stream, Stream], keepTerminal = false) {
    const { file, args, cwd, env, bubblewrap } = launch;
    this.#launch = launch;
    this.#ownsGroup = launch.confined || !keepTerminal;
    const stdio = [...streams, ...(bubblewrap ? (["pipe", "pipe"] as const) : [])];
    this.child = spawn(file, args, { cwd, env, stdio, detached: this.#ownsGroup });
    const options = this.child.stdio[OPTIONS_DESCRIPTOR] as Writable | undefined;
    options?.on("error", () => {}).end(`${bubblewrap?.options.join("\0")}\0`, () => options.destroy());

    let report = "";
    const status = this.child.stdio[STATUS_DESCRIPTOR] as Readable | undefined;
    const reported = new Promise((done) => (status ? status.on("close", done).on("error", done) : done(undefined)));
    this.innerPid = new Promise((found) => {
      status?.on("data", (chunk) => {
        report += chunk;
        const [, pid] = /"child-pid": (\d+)\D/.exec(report) ?? [];
        if (pid) found(Number(pid));
      });
      reported.then(() => found(undefined));
    });
    this.exited = this.#exit(reported.then(() => report.includes('"exit-code"')));
  }

  /** Signals the command's own processes. bubblewrap would die of it, and take them along with no time to tidy up. */
  signal(signal: NodeJS.Signals): void {
    const { pid } = this.child;
    if (pid === undefined || this.#hasExited) return;
    const inner = process.platform === "linux" ? descendantsOf([pid], runningProcesses()) : [];
    const groups = new Set(this.#ownsGroup ? inner.map(({ group }) => -group) : inner.map((each) => each.pid));
    groups.delete(-pid);
    const isWrapper = this.#launch.confined && groups.size > 0;
    if (!isWrapper) groups.add(this.#ownsGroup ? -pid : pid);
    for (const target of groups) sendSignal(target, signal);
  }

  /** Asks the command to end, and kills it if it does not. */
  stop(): void {
    this.signal("SIGTERM");
    const timer = setTimeout(() => this.signal("SIGKILL"), GRACE_MS);
    void this.exited.then(() => clearTimeout(timer));
  }

  /** Waits for the exit, and stops the command after `timeout` milliseconds or once any of `signals` aborts. */
  async watch(timeout: number | undefined, ...signals: (AbortSignal | undefined)[]): Promise<Exit> {
    let stopped: Exit["stopped"];
    const stopFor = (cause: Exit["stopped"]): void => {
      stopped ??= cause;
      this.stop();
    };
    const abort = (): void => stopFor("abort");
    const timer = timeout && setTimeout(stopFor, Math.min(timeout, LONGEST_TIMEOUT), "timeout");
    for (const signal of signals) signal?.addEventListener("abort", abort);
    const exit = await this.exited;
    clearTimeout(timer);
    for (const signal of signals) signal?.removeEventListener("abort", abort);
    return { ...exit, stopped };
  }

  async #exit(hasRun: Promise<boolean>): Promise<Exit> {
    const { confined, lingers, bubblewrap } = this.#launch;
    const [code, signal] = await new Promise<[number | null, NodeJS.Signals | null]>((done) => {
      this.child.on("exit", (...how) => done(how)).on("error", () => done([null, null]));
    });
    this.#hasExited = true;
    if (this.child.pid && this.#ownsGroup && !lingers && !bubblewrap) sendSignal(-this.child.pid, "SIGKILL");
    if (bubblewrap?.hasOwnPids) await emptied(await this.innerPid);

    if (signal) return { status: 128 + process.getBuiltinModule("node:os").constants.signals[signal] };
    if (code === null) return confined ? { status: REFUSED, failure: "sandbox" } : { status: 127, failure: "program" };
    return bubblewrap && !(await hasRun) ? { status: REFUSED, failure: "sandbox" } : { status: code };
  }
}

/**
 * Waits until the kernel has killed what the command left in its process namespace. It does not wait for the
 * namespace's first process, which on its way out unmounts the overlays and so flushes the whole disk.
 */
async function emptied(first: number | undefined): Promise<void> {
  while (first && processFile(first, `task/${first}/children`) !== "") {
    await new Promise((resume) => setTimeout(resume, 1));
  }
}
