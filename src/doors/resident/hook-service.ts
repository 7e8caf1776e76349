import { execFileSync } from "node:child_process";
import { constants, fstatSync, openSync, rmSync, symlinkSync } from "node:fs";
import { Socket } from "node:net";
import { join } from "node:path";
import type { Pipeline } from "../../core/gate/pipeline.ts";
import { sendSignal } from "../../core/os/processes.ts";
import { systemProgram } from "../../core/os/programs.ts";
import { machineHasSandbox } from "../hosts/delivery.ts";
import { answerHook, type HookCall, type HookRunner, markedAnswer } from "../hosts/hook.ts";
import { INPUT_PATIENCE_MS } from "../hosts/standard-input.ts";
import { callOf, holdsRequestFifo, openReply, sendReply } from "./hook-caller.ts";
import type { Resident, Service } from "./resident.ts";

/** Any line that is not a marked answer makes the script fall back to a new Node process. */
const DECLINED = "cold\n";

/** A script that is still reading its input. */
interface Reader {
  /** `undefined` if it is for another build of Ambit. */
  readonly call: HookCall | undefined;
  readonly timer: NodeJS.Timeout;
}

/**
 * Answers `bin/ambit-hook.bash`, which writes its pid to the request FIFO in the private state folder: once as it
 * starts `reading`, and once when it is `waiting`. The call and its answer pass through that process's own pipes, so no
 * answer can reach another call.
 */
export function serveHooks(resident: Resident): Service {
  if (process.platform !== "linux") return { close() {} };
  const folder = resident.runFolder;
  const [fifoPath, listenerPath] = [join(folder, "hook.bell"), join(folder, "hook.listener")];
  rmSync(fifoPath, { force: true });
  execFileSync(systemProgram("mkfifo", {}) ?? "mkfifo", ["-m", "600", fifoPath]);
  const descriptor = openSync(fifoPath, constants.O_RDWR | constants.O_NONBLOCK);
  const fifo = fstatSync(descriptor);
  const requests = new Socket({ fd: descriptor, writable: false });
  const readers = new Map<number, Reader>();
  const runner = warmRunner(resident);

  function listen(): void {
    if (requests.destroyed) return;
    rmSync(listenerPath, { force: true });
    symlinkSync(`/proc/${process.pid}/fd/${descriptor}`, listenerPath);
  }

  function expect(pid: number): void {
    const call = resident.isOutdated() ? undefined : callOf(pid);
    const timer = setTimeout(() => {
      readers.delete(pid);
      if (holdsRequestFifo(pid, fifo)) sendSignal(pid, "SIGUSR1");
    }, INPUT_PATIENCE_MS);
    readers.set(pid, { call, timer });
  }

  async function answer(pid: number): Promise<void> {
    const { call, timer } = readers.get(pid) ?? {};
    readers.delete(pid);
    clearTimeout(timer);
    // The script timed out and removed the listener symlink, so it is created again.
    if (!holdsRequestFifo(pid, fifo)) return listen();
    const reply = openReply(pid);
    let line = DECLINED;
    try {
      if (call) line = markedAnswer(await answerHook(call, runner));
      else await resident.retire();
    } finally {
      sendReply(reply, line);
    }
  }

  async function onRequest(line: string): Promise<void> {
    const pid = Number.parseInt(line, 10);
    return line.endsWith("reading") ? expect(pid) : answer(pid);
  }

  // Short writes to a FIFO are atomic. A script that gets no answer falls back to a new Node process.
  requests.on("data", (lines: Buffer) => {
    for (const line of lines.toString().trimEnd().split("\n")) onRequest(line).catch(() => {});
  });
  listen();
  return {
    isBusy: () => readers.size > 0,
    close() {
      rmSync(listenerPath, { force: true });
      requests.destroy();
    },
  };
}

function warmRunner(resident: Resident): HookRunner {
  // Cached for as long as a pipeline is kept. `ambit run` checks again before it starts the command.
  const sandboxes = new WeakMap<Pipeline, boolean>();
  return {
    withPipeline: (request, work) => resident.withPipeline(request, work),
    // The script keeps the deadline: stopping work in the middle could leave a lock held for good.
    inTime: (work) => work(),
    hasSandbox(pipeline) {
      if (!sandboxes.has(pipeline)) sandboxes.set(pipeline, machineHasSandbox(pipeline));
      return sandboxes.get(pipeline) === true;
    },
  };
}
