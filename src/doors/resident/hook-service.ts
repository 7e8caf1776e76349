import type { Pipeline } from "../../core/gate/pipeline.ts";
import { sendSignal } from "../../core/os/processes.ts";
import { machineHasSandbox } from "../hosts/delivery.ts";
import { answerHook, type HookCall, type HookRunner, markedAnswer } from "../hosts/hook.ts";
import { INPUT_PATIENCE_MS } from "../hosts/standard-input.ts";
import { Bell, openReply } from "./bell.ts";
import { callOf, sendReply } from "./hook-caller.ts";
import type { Resident, Service } from "./resident.ts";

/** Any line that is not a marked answer makes the script fall back to a new Node process. */
const DECLINED = "cold\n";

/** A script that is still reading its input. */
interface Reader {
  /** `undefined` if it is for another build of Ambit. */
  readonly call: HookCall | undefined;
  readonly timer: NodeJS.Timeout;
}

/** Answers `bin/ambit-hook.bash`, which rings once as it starts `reading`, and once when it is `waiting`. */
export function serveHooks(resident: Resident): Service {
  if (process.platform !== "linux") return { close() {} };
  const readers = new Map<number, Reader>();
  const runner = warmRunner(resident);

  function expect(pid: number): void {
    const call = resident.isOutdated() ? undefined : callOf(pid);
    const timer = setTimeout(() => {
      readers.delete(pid);
      if (bell.isHeldBy(pid)) sendSignal(pid, "SIGUSR1");
    }, INPUT_PATIENCE_MS);
    readers.set(pid, { call, timer });
  }

  async function answer(pid: number): Promise<void> {
    const { call, timer } = readers.get(pid) ?? {};
    readers.delete(pid);
    clearTimeout(timer);
    // The script timed out and removed the listener symlink, so it is created again.
    if (!bell.isHeldBy(pid)) return bell.listen();
    const reply = openReply(pid);
    let line = DECLINED;
    try {
      if (call) line = markedAnswer(await answerHook(call, runner));
      else await resident.retire();
    } finally {
      sendReply(reply, line);
    }
  }

  const bell = new Bell(resident.runFolder, "hook", async (pid, word) =>
    word === "reading" ? expect(pid) : answer(pid),
  );
  return { isBusy: () => readers.size > 0, close: () => bell.close() };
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
