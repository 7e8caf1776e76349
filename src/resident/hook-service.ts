import { execFileSync } from "node:child_process";
import { constants, fstatSync, openSync, rmSync, symlinkSync } from "node:fs";
import { Socket } from "node:net";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { answerHook, type HookRunner, markedAnswer } from "../hosts/hook.ts";
import { systemProgram } from "../sandbox/programs.ts";
import { callOf, openReply, sendReply } from "./hook-caller.ts";
import type { Resident, Service } from "./resident.ts";

/** Any line that is not a marked answer sends the script on to a Node of its own. */
const DECLINED = "cold\n";

/**
 * Answers `bin/ambit-hook.bash`, which rings a FIFO in the private state folder with its process id.
 * The call and its answer pass through that process's own pipes, so no answer can reach another call.
 */
export function serveHooks(resident: Resident): Service {
  if (process.platform !== "linux") return { close() {} };
  const folder = resident.runFolder;
  const [bellPath, listenerPath] = [join(folder, "hook.bell"), join(folder, "hook.listener")];
  rmSync(bellPath, { force: true });
  execFileSync(systemProgram("mkfifo", {}) ?? "mkfifo", ["-m", "600", bellPath]);
  const descriptor = openSync(bellPath, constants.O_RDWR | constants.O_NONBLOCK);
  const bell = fstatSync(descriptor);

  // The script keeps the deadline: stopping work in the middle could leave a lock held for good.
  const runner: HookRunner = {
    withPipeline: (request, work) => resident.withPipeline(request, work),
    inTime: (work) => work(),
  };

  function listen(): void {
    rmSync(listenerPath, { force: true });
    symlinkSync(`/proc/${process.pid}/fd/${descriptor}`, listenerPath);
  }

  async function answer(pid: number): Promise<void> {
    const reply = openReply(pid, bell);
    // It gave up waiting, and took the link away.
    if (reply === undefined) return rings.destroyed ? undefined : listen();
    let line = DECLINED;
    try {
      const call = resident.isOutdated() ? undefined : callOf(pid);
      if (call) line = markedAnswer(await answerHook(call, runner));
      else await resident.retire();
    } finally {
      sendReply(reply, line);
    }
  }

  const rings = new Socket({ fd: descriptor, writable: false });
  // A call that gets no answer takes the cold path by itself.
  createInterface({ input: rings }).on("line", (pid) => answer(Number(pid)).catch(() => {}));
  listen();
  return {
    close() {
      rmSync(listenerPath, { force: true });
      rings.destroy();
    },
  };
}
