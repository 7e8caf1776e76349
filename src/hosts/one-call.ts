import { readSync } from "node:fs";
import { openPipeline, type Pipeline } from "../guard/pipeline.ts";
import { finishBy } from "./deadline.ts";
import { answerHook, type HookCall, type HookRunner, LARGEST_INPUT, refusalText } from "./hook.ts";

/** Below the installed script's own limit, which is below the 30 seconds that hosts are told to wait. */
const PATIENCE_MS = 15_000;

/** Answers in a process that was started for this call alone. Never rejects. */
export async function answerOneCall(call: Omit<HookCall, "input">): Promise<string> {
  const deadline = Date.now() + PATIENCE_MS;
  let pipeline: Pipeline | undefined;
  const runner: HookRunner = {
    inTime: (work) => finishBy(deadline, work),
    async withPipeline(options, work) {
      pipeline = await openPipeline({ ...options, oneCall: true });
      return work(pipeline);
    },
  };
  const reply = await answerHook({ ...call, input: readStandardInput }, runner);
  // Counts of reads are written on closing, and a call that is not on record must not pass.
  return Promise.resolve(pipeline?.close()).then(
    () => reply,
    (error) => refusalText(call.host, error),
  );
}

/** Without `process.stdin`, whose streams take longer to load than a decision takes. Stops just past the limit. */
function readStandardInput(): string {
  const chunks: Buffer[] = [];
  for (let size = 0; size <= LARGEST_INPUT; ) {
    const chunk = Buffer.allocUnsafe(1 << 16);
    const length = readSync(0, chunk);
    if (length === 0) break;
    chunks.push(chunk.subarray(0, length));
    size += length;
  }
  return Buffer.concat(chunks).toString();
}
