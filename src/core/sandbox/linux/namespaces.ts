import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import type { Socket } from "node:net";
import { AmbitError } from "../../model/errors.ts";
import type { Environment } from "../../os/places.ts";
import { isRoot, killAll, type Process, pidsIn, processFile } from "../../os/processes.ts";
import { findOnPath, systemProgram } from "../../os/programs.ts";
import { withReadOnlyDevices } from "./devices.ts";

export interface Tools {
  readonly bwrap: string;
  readonly nsenter: string;
  readonly bash: string;
}

/** As process 1 it cannot be signalled from inside, and by ignoring SIGCHLD it leaves no zombies. */
const HOLD = "trap '' CHLD; echo; exec cat";
/** Whoever enters as the user's own id is root here, and can mount layers. Each command gets that id back. */
const OPTIONS =
  "--unshare-user --uid 0 --gid 0 --cap-drop ALL --unshare-net --unshare-pid --as-pid-1 --die-with-parent --dev-bind / / --proc /proc";

export function sandboxFailure(cause: string): AmbitError {
  return new AmbitError(
    ["The sandbox did not start, so the command was not run.", cause, "See `ambit doctor`."].filter(Boolean).join(" "),
  );
}

/**
 * The network and PID namespaces that a session's commands share. Each command gets a user namespace of its own below
 * them, so it can signal the others and connect to them, but cannot reach their mounts or their memory.
 */
export class Namespaces {
  readonly pid: number;
  readonly tools: Tools;
  readonly #holder: ChildProcess;
  /** By their ids in the namespace. */
  readonly #overlooked = new Set<number>();

  private constructor(holder: ChildProcess, pid: number, tools: Tools) {
    this.#holder = holder;
    this.pid = pid;
    this.tools = tools;
  }

  /** The namespaces last until `close`, or until this process dies. */
  static async open(env: Environment): Promise<Namespaces> {
    const [bwrap, nsenter, bash] = [
      findOnPath("bwrap", env),
      systemProgram("nsenter", env),
      systemProgram("bash", env),
    ];
    if (!bwrap || !nsenter || !bash) throw sandboxFailure("It needs bwrap, nsenter and bash.");
    const wrapper = isRoot() ? withReadOnlyDevices(bash, env) : [];
    if (!wrapper) throw sandboxFailure("For root it needs unshare and mount.");
    const [file, ...args] = [...wrapper, bwrap, ...OPTIONS.split(" "), "--info-fd", "3", bash, "--norc", "-c", HOLD];
    const holder = spawn(file as string, args, {
      cwd: "/",
      env: {},
      detached: true,
      stdio: ["pipe", "pipe", "pipe", "pipe"],
    });
    const [input, output, errors, info] = holder.stdio as unknown as [Socket, Socket, Socket, Socket];
    let [complaint, report] = ["", ""];
    errors.on("data", (chunk) => (complaint += chunk));
    const pid = await new Promise<number>((ready, fail) => {
      const reported = new Promise((done) =>
        info.on("data", (chunk) => {
          report += chunk;
          if (report.includes("}")) done(report);
        }),
      );
      void Promise.all([reported, once(output, "data")]).then(() => ready(JSON.parse(report)["child-pid"]), fail);
      holder.on("error", (error) => fail(sandboxFailure(`${error.message}.`)));
      holder.on("close", () => fail(sandboxFailure(complaint.trim())));
    });
    for (const each of [holder, input, output, errors, info]) each.unref();
    return new Namespaces(holder, pid, { bwrap, nsenter, bash });
  }

  get isOpen(): boolean {
    return this.#holder.exitCode === null && this.#holder.signalCode === null;
  }

  /** Whether any command's process runs in the shared process namespace. */
  get isOccupied(): boolean {
    return this.#processes().length > 0;
  }

  /** Takes these processes for no command's, until the function that it gives is called. */
  overlook(pids: readonly number[]): () => void {
    const inner = pids
      .flatMap((pid) => /^NSpid:\s+\d+\s+(\d+)/m.exec(processFile(pid, "status"))?.[1] ?? [])
      .map(Number);
    for (const pid of inner) this.#overlooked.add(pid);
    return () => {
      for (const pid of inner.splice(0)) this.#overlooked.delete(pid);
    };
  }

  /** The `marks` that appear in the mount table of some process in the namespace. */
  present(marks: readonly string[]): string[] {
    const mounts = this.#mountsOfProcesses();
    return marks.filter((mark) => mounts.some((each) => each.includes(mark)));
  }

  /** Arguments of `nsenter`. The mount namespace is entered with the PID namespace, for its `/proc`. */
  entering(what: "network" | "network and processes"): string[] {
    // The holder's outer process has the read-only devices, and the host's `/proc`.
    const outer = `/proc/${this.#holder.pid}/ns`;
    const alone = isRoot() ? [`--user=${outer}/user`, `--mount=${outer}/mnt`] : ["--user"];
    const others = what === "network" ? alone : ["--user", "--pid", "--mount"];
    return ["--target", String(this.pid), "--net", ...others, "--preserve-credentials", "--"];
  }

  /**
   * Kills a call's leftover processes. A marker in a process's mount table shows which call it belongs to. An orphan
   * that shows no wanted marker may have unmounted its own, and is killed too.
   */
  async killLeftovers(mark: string, isWanted: (mounts: string) => boolean): Promise<void> {
    // Looking through all of the machine's processes takes longer than a short command.
    if (this.#mountsOfProcesses().every(isWanted)) return;
    const isLeftover = ({ pid, parent }: Process): boolean => {
      const mounts = processFile(pid, "mountinfo");
      return (parent === this.pid || mounts.includes(mark)) && !isWanted(mounts);
    };
    // Only processes in a process namespace below this one's can be the call's.
    const isNested = ({ pid }: Process): boolean => /^NSpid:\s+\d+\s+\d+/m.test(processFile(pid, "status"));
    await killAll((processes) => processes.filter((each) => isNested(each) && isLeftover(each)).map(({ pid }) => pid));
  }

  /** The processes that do not show `mark`, by their ids in the namespace. */
  processesWithout(mark: string): number[] {
    return this.#processes().filter((pid) => !processFile(this.pid, `root/proc/${pid}/mountinfo`).includes(mark));
  }

  #mountsOfProcesses(): string[] {
    return this.#processes().map((pid) => processFile(this.pid, `root/proc/${pid}/mountinfo`));
  }

  #processes(): number[] {
    try {
      const all = this.isOpen ? pidsIn(`/proc/${this.pid}/root/proc`) : [];
      return all.filter((pid) => pid !== 1 && !this.#overlooked.has(pid));
    } catch {
      return [];
    }
  }

  /** Kills every process in the namespaces. */
  async close(): Promise<void> {
    if (!this.isOpen) return;
    this.#holder.ref();
    const ended = once(this.#holder, "exit");
    process.kill(this.pid, "SIGKILL");
    await ended;
    for (const stream of this.#holder.stdio) stream?.destroy();
  }
}
