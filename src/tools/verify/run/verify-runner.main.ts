// Runs the probes against a foreign target, inside the outer sandbox: a job comes in, and a line goes out for each result.
import { json } from "node:stream/consumers";
import { messageOf } from "../../../core/model/errors.ts";
import { optimiseLater } from "../../../core/os/optimiser.ts";
import { foreignTarget } from "../targets/foreign.ts";
import type { RunnerLine, RunnerRequest } from "./remote.ts";
import { runSuite } from "./suite.ts";

function send(line: RunnerLine, then?: () => void): void {
  process.stdout.write(`${JSON.stringify(line)}\n`, then);
}

async function main(): Promise<void> {
  const job = (await json(process.stdin)) as RunnerRequest;
  const target = await foreignTarget(job.foreign, job.intent, job.project);
  optimiseLater();
  const results = await runSuite(target, job, (result, total) => send({ result, total }));
  // Handles that a hung target left open must not keep this process alive.
  send({ results }, () => process.exit());
}

main().catch((error) => process.stderr.write(messageOf(error), () => process.exit(1)));
