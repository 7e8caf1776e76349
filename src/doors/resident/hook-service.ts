import { execFileSync } from "node:child_process";
import { constants, fstatSync, openSync, rmSync, symlinkSync } from "node:fs";
import { Socket } from "node:net";
import { join } from "node:path";
import type { Pipeline } from "../../core/gate/pipeline.ts";
import { sendSignal } from "../../core/os/processes.ts";
import { systemProgram } from "../../core/os/programs.ts";
import { machineHasSandbox } from "../hosts/answer.ts";
import { answerHook, type HookCall, type HookRunner, markedAnswer } from "../hosts/hook.ts";
import { INPUT_PATIENCE_MS } from "../hosts/standard-input.ts";
import { callOf, holdsBell, openReply, sendReply } from "./hook-caller.ts";
import type { Resident, Service } from "./resident.ts";

/** Any line that is not a marked answer sends the script on to a Node of its own. */
const DECLINED = "cold\n";

/** A script that is still reading its input. */
interface Reader {
  /** `undefined` if it is for another build of Ambit. */
  readonly call: HookCall | undefined;
  readonly timer: NodeJS.Timeout;
}

/**
 * Answers `bin/ambit-hook.bash`, which rings a FIFO in the private state folder with its process id: once as it
 * starts `reading`, and once when it is `waiting`. The call and its answer pass through that process's own pipes,
 * so no answer can reach another call.
 */
export function serveHooks(resident: Resident): Service {
  if (process.platform !== "linux") return { close() {} };
  const folder = resident.runFolder;
  const [bellPath, listenerPath] = [join(folder, "hook.bell"), join(folder, "hook.listener")];
  rmSync(bellPath, { force: true });
  execFileSync(systemProgram("mkfifo", {}) ?? "mkfifo", ["-m", "600", bellPath]);
  const descriptor = openSync(bellPath, constants.O_RDWR | constants.O_NONBLOCK);
  const bell = fstatSync(descriptor);
  const rings = new Socket({ fd: descriptor, writable: false });
  const readers = new Map<number, Reader>();
  const runner = warmRunner(resident);

  function listen(): void {
    if (rings.destroyed) return;
    rmSync(listenerPath, { force: true });
    symlinkSync(`/proc/${process.pid}/fd/${descriptor}`, listenerPath);
  }

  function expect(pid: number): void {
    const call = resident.isOutdated() ? undefined : callOf(pid);
    const timer = setTimeout(() => {
      readers.delete(pid);
      if (holdsBell(pid, bell)) sendSignal(pid, "SIGUSR1");
    }, INPUT_PATIENCE_MS);
    readers.set(pid, { call, timer });
  }

  async function answer(pid: number): Promise<void> {
    const { call, timer } = readers.get(pid) ?? {};
    readers.delete(pid);
    clearTimeout(timer);
    // It gave up waiting, and took the link away.
    if (!holdsBell(pid, bell)) return listen();
    const reply = openReply(pid);
    let line = DECLINED;
    try {
      if (call) line = markedAnswer(await answerHook(call, runner));
      else await resident.retire();
    } finally {
      sendReply(reply, line);
    }
  }

  async function onRing(line: string): Promise<void> {
    const pid = Number.parseInt(line, 10);
    return line.endsWith("reading") ? expect(pid) : answer(pid);
  }

  // Short writes to a FIFO stay whole. A call that gets no answer takes the cold path by itself.
  rings.on("data", (lines: Buffer) => {
    for (const line of lines.toString().trimEnd().split("\n")) onRing(line).catch(() => {});
  });
  listen();
  return {
    isBusy: () => readers.size > 0,
    close() {
      rmSync(listenerPath, { force: true });
      rings.destroy();
    },
  };
}

function warmRunner(resident: Resident): HookRunner {
  // Known for as long as a pipeline is kept. `ambit run` looks again before it starts the command.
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
