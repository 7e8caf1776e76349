import { once } from "node:events";
import type { Socket } from "node:net";
import { reachableTarget } from "../../os/entries.ts";
import { fileIdentity } from "../../os/identity.ts";
import { childrenOf, isStopped, processFile, sendSignal } from "../../os/processes.ts";
import { type Launch, Launched } from "../launch.ts";
import type { Mount } from "../mounts/mounts.ts";
import { runFileStep } from "../script.ts";
import type { Namespaces } from "./namespaces.ts";

/** Says that the sandbox stands, and then runs the first line of its input. */
const AWAIT_CUE = 'echo; read -r && eval "$REPLY"';

export function bashAwaitingCue(bash: string): string[] {
  return [bash, "--norc", "-c", AWAIT_CUE, "bash"];
}

/**
 * A sandbox that is started before its command is known, since the start is most of a short command's time. It runs
 * nothing of an agent's unless it is the very sandbox that the command would get if it were started now.
 */
export class Spare {
  readonly folder: string;
  /** Settles when it waits for its command, or has failed. */
  readonly ready: Promise<void>;
  readonly #launch: Launch;
  readonly #launched: Launched;
  readonly #namespaces: Namespaces;
  readonly #hostMounts = hostMounts();
  /** Its processes, from the outermost to the shell. */
  readonly #pids: number[] = [];
  #stopOverlooking = (): void => {};
  #isStarted = false;

  /** `launch` runs `bashAwaitingCue`, with `folder` as the call's own. */
  constructor(folder: string, launch: Launch, namespaces: Namespaces) {
    this.folder = folder;
    this.#launch = launch;
    this.#namespaces = namespaces;
    this.#launched = new Launched(launch, ["in", "out", "out"]);
    this.#input.on("error", () => {});
    const output = this.#launched.pipes[1] as Socket;
    const stands = once(output, "readable").then(() => output.read());
    this.ready = Promise.race([stands, this.#launched.exited]).then(
      () => this.#wait(),
      () => {},
    );
    void this.#launched.exited.then(() => this.#stopOverlooking());
  }

  /** Whether its mounts are those that `launch` would make, of the files that are there now. */
  fits({ bubblewrap }: Launch, mounts: readonly Mount[], cwd: string): boolean {
    const shell = this.#pids.at(-1);
    if (bubblewrap?.options.join("\0") !== this.#launch.bubblewrap?.options.join("\0")) return false;
    if (shell === undefined || !this.#pids.every(isAwake) || hostMounts() !== this.#hostMounts) return false;
    const root = `/proc/${shell}/root`;
    // Layers are mounted only in the session's namespaces.
    const outside = bubblewrap?.hasOwnPids ? "" : `/proc/${this.#namespaces.pid}/root`;
    const topmost = new Map(mounts.map(({ at, source }) => [at, source]));
    return (
      isSameFile(`/proc/${shell}/cwd`, root + cwd) &&
      [...topmost].every(([at, source]) => source === undefined || isSameFile(root + at, outside + source))
    );
  }

  /** Has it run the script in `file`. Its output and errors are pipes, and so is its input if it `hasInput`. */
  start(file: string, hasInput: boolean): Launched {
    this.#isStarted = true;
    this.#stopOverlooking();
    this.#launched.holdProcess(true);
    const steps = ["unset REPLY", "SECONDS=0", ...(hasInput ? [] : ["exec </dev/null"]), runFileStep(file)];
    this.#input.write(`${steps.join("; ")}\n`);
    if (!hasInput) this.#input.end();
    return this.#launched;
  }

  /** Ends it, unless it was started. */
  async discard(): Promise<void> {
    if (this.#isStarted) return;
    await this.ready;
    this.#launched.holdProcess(true);
    for (const pipe of this.#launched.pipes.slice(0, 3)) pipe?.destroy();
    for (const pid of this.#pids.filter(isStopped)) sendSignal(pid, "SIGCONT");
    await this.#launched.exited;
  }

  get #input(): Socket {
    return this.#launched.pipes[0] as Socket;
  }

  async #wait(): Promise<void> {
    for (let pid = await this.#launched.pid; pid !== undefined; [pid] = childrenOf(pid)) this.#pids.push(pid);
    if (!this.#launch.bubblewrap?.hasOwnPids) this.#stopOverlooking = this.#namespaces.overlook(this.#pids);
    this.#launched.holdProcess(false);
  }
}

/** Another command of the session can stop or kill it. */
function isAwake(pid: number): boolean {
  return /\) [RSD] /.test(processFile(pid, "stat"));
}

/** A mount that the host makes later would reach into the sandbox, and not be read-only there. */
function hostMounts(): string {
  return processFile(process.pid, "mountinfo");
}

function isSameFile(one: string, other: string): boolean {
  const [first, second] = [reachableTarget(one), reachableTarget(other)];
  return first !== undefined && second !== undefined && fileIdentity(first) === fileIdentity(second);
}
