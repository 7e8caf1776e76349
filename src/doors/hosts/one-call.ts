import { openPipeline, type Pipeline } from "../../core/gate/pipeline.ts";
import { finishBy } from "./deadline.ts";
import { answerHook, type HookCall, type HookRunner, refusalText } from "./hook.ts";
import { readStandardInput } from "./standard-input.ts";

/** Below the installed script's own limit, which is below the 30 seconds that hosts are told to wait. */
const PATIENCE_MS = 15_000;

/** Answers in a process that was started for this call alone. Never rejects. */
export async function answerOneCall(call: Omit<HookCall, "input">): Promise<string> {
  const deadline = Date.now() + PATIENCE_MS;
  const pipelines: Pipeline[] = [];
  const runner: HookRunner = {
    inTime: (work) => finishBy(deadline, work),
    async withPipeline(options, work) {
      const pipeline = await openPipeline({ ...options, oneCall: true });
      pipelines.push(pipeline);
      return work(pipeline);
    },
  };
  const reply = await answerHook({ ...call, input: readStandardInput }, runner);
  // Counts of reads are written on closing, and a call that is not on record must not pass.
  return Promise.all(pipelines.map((pipeline) => pipeline.close())).then(
    () => reply,
    (error) => refusalText(call.host, error),
  );
}
