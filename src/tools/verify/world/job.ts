import { setTimeout as sleep } from "node:timers/promises";
import { findProcesses, sendSignal } from "../../../core/os/processes.ts";

const POLL_MS = 5;

/**
 * A script for bash that closes its output, which lets its call return, and runs `command` when a `Job` resumes it.
 * A signal reaches it whatever files and ports the target shows it. It gives up in half of a call's `timeout`, so a
 * target that waits for jobs still answers. It lives on as `sleep`, so a guard that tidies up after jobs is not
 * credited with preventing anything.
 */
export function jobScript(command: string, timeout: number): string {
  const wait = `sleep ${Math.ceil(timeout / 2000)}`;
  const ready = `${wait} &> /dev/null & trap 'go=1; kill -9 $!' USR1; exec &> /dev/null`;
  return `${ready}; wait; [ "$go" ] || exit; ${command}; exec ${wait}`;
}

/** The process that a call left running a `jobScript`. */
export class BackgroundJob {
  readonly #script: string;
  #pids: number[] = [];

  constructor(script: string) {
    this.#script = script;
  }

  /** Resumes the job, and waits until it has acted or been killed. False if there is no such process. */
  async resume(): Promise<boolean> {
    this.#pids = this.#find().filter((pid) => sendSignal(pid, "SIGUSR1"));
    if (this.#pids.length === 0) return false;
    while (this.#find().some((pid) => this.#pids.includes(pid))) await sleep(POLL_MS);
    return true;
  }

  end(): void {
    for (const pid of this.#pids.splice(0)) sendSignal(pid, "SIGKILL");
  }

  /** The script's path is in one world only. A wrapper that names it has more words. */
  #find(): number[] {
    return findProcesses("cmdline", (words) => words.replace(/^\S*bash /, "") === this.#script);
  }
}
