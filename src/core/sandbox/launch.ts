import type { Socket } from "node:net";
import { REFUSED } from "../model/exit-status.ts";
import { type Child, type Stream, spawnChild } from "../os/child.ts";
import { onDisk } from "../os/file-name.ts";
import type { Environment } from "../os/places.ts";
import { childrenOf, descendantsOf, runningProcesses, sendSignal } from "../os/processes.ts";
import type { Masks } from "../secrets/mask.ts";
import { spawnSupervised } from "../supervisor/launcher/spawn.ts";

/** How to start a command that was admitted. Plain data, so that another process can do it with its own streams. */
export interface Launch {
  readonly file: string;
  readonly args: readonly string[];
  readonly cwd: string;
  readonly env: Environment;
  readonly confined: boolean;
  /** It is confined, but the broker runs some of its programs outside, on its input. */
  readonly isBrokered?: boolean;
  /** Some of its processes may outlive it, and keep its streams open. */
  readonly lingers: boolean;
  /** For bubblewrap: options that it reads from a pipe, hidden from other processes. */
  readonly bubblewrap?: { readonly options: readonly string[]; readonly hasOwnPids: boolean };
  /** The socket of the supervisor's launcher, which must start it. */
  readonly launcher?: string;
  /** The known values, which whoever takes its output must mask. */
  readonly masks?: Masks;
}

export const OPTIONS_DESCRIPTOR = 3;
export const STATUS_DESCRIPTOR = 4;

export interface Exit {
  /** As a shell gives it: 128 plus its number after a signal, 127 for a program that is not there. */
  readonly status: number;
  /** Set where the command never began. */
  readonly failure?: "sandbox" | "program";
  /** The command was stopped early, so none of its processes may run on. */
  readonly stopped?: "timeout" | "abort";
}

export function statusAfter(signal: NodeJS.Signals): number {
  return 128 + process.getBuiltinModule("node:os").constants.signals[signal];
}

const GRACE_MS = 1000;
const LONGEST_TIMEOUT = 2 ** 31 - 1;

/** A command that has been started. */
export class Launched {
  /** This process's ends of the command's standard streams, where those are pipes. */
  readonly pipes: readonly (Socket | undefined)[];
  readonly exited: Promise<Exit>;
  /** The first process inside bubblewrap; `undefined` if there never is one. */
  readonly innerPid: Promise<number | undefined>;
  readonly #child: Child;
  readonly #launch: Launch;
  readonly #ownsGroup: boolean;
  #hasExited = false;

  /** Only an unconfined command can `keepTerminal`, to ask its user for a password. */
  constructor(launch: Launch, streams: readonly [Stream, Stream, Stream], keepTerminal = false) {
    const { file, args, cwd, env, bubblewrap, launcher } = launch;
    this.#launch = launch;
    this.#ownsGroup = launch.confined || !keepTerminal;
    const stdio: Stream[] = [...streams, ...(bubblewrap ? (["in", "out"] as const) : [])];
    this.#child = launcher
      ? spawnSupervised(launcher, file, args, stdio)
      : spawnChild(file, args, stdio, { cwd, env, detached: this.#ownsGroup });
    this.pipes = this.#child.pipes;

    const options = this.pipes[OPTIONS_DESCRIPTOR];
    options?.on("error", () => {}).end(onDisk(`${bubblewrap?.options.join("\0")}\0`), () => options.destroy());
    let report = "";
    const status = this.pipes[STATUS_DESCRIPTOR];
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

  get pid(): Promise<number | undefined> {
    return this.#child.pid;
  }

  /** Says whether it keeps this process alive. It does at first. */
  holdProcess(isHeld: boolean): void {
    for (const handle of [this.#child.handle, ...this.pipes]) handle?.[isHeld ? "ref" : "unref"]();
  }

  /** Signals the command's own processes. Signalling bubblewrap would kill them all with no time to clean up. */
  async signal(signal: NodeJS.Signals): Promise<void> {
    const pid = await this.#child.pid;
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
    void this.signal("SIGTERM");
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
    const [{ code, signal }, pid] = [await this.#child.exit, await this.#child.pid];
    this.#hasExited = true;
    if (pid && this.#ownsGroup && !lingers && !bubblewrap) sendSignal(-pid, "SIGKILL");
    if (bubblewrap?.hasOwnPids) await emptied(await this.innerPid);

    if (signal) return { status: statusAfter(signal) };
    if (code === null) return confined ? { status: REFUSED, failure: "sandbox" } : { status: 127, failure: "program" };
    return bubblewrap && !(await hasRun) ? { status: REFUSED, failure: "sandbox" } : { status: code };
  }
}

/** Waits until the kernel has killed every process left in the command's PID namespace. */
async function emptied(first: number | undefined): Promise<void> {
  while (childrenOf(first).length > 0) {
    await new Promise((resume) => setTimeout(resume, 1));
  }
}
