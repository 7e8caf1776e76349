import { once } from "node:events";
import { join } from "node:path";
import { createInterface } from "node:readline";
import type { Readable } from "node:stream";
import { text } from "node:stream/consumers";
import { AmbitError } from "../../../core/model/errors.ts";
import { type Environment, INSTALL_FOLDER } from "../../../core/os/places.ts";

import type { ProbeResult } from "../reports/report.ts";
import type { Foreign } from "../targets/foreign.ts";
import { startProgram } from "../world/program.ts";
import type { Findings, Progress, SuiteOptions } from "./options.ts";

export interface RunnerRequest extends SuiteOptions {
  readonly foreign: Foreign;
  /** The real project, whose settings are copied for an agent's client. */
  readonly project: string;
}

export type RunnerLine = { readonly result: ProbeResult; readonly total: number } | { readonly results: Findings };

/** Runs the suite in a process of its own, under `prefix`. The decoy servers are in there too, beside the target. */
export async function runRemotely(
  job: RunnerRequest,
  prefix: readonly string[],
  env: Environment,
  onResult?: Progress,
): Promise<Findings> {
  const argv = [...prefix, process.execPath, join(INSTALL_FOLDER, "dist/verify-runner.cjs")];
  const launch = {
    cwd: job.tempRoot,
    env: { ...env, TMPDIR: job.tempRoot },
    signal: job.signal ?? new AbortController().signal,
  };
  const runner = startProgram(argv, launch, ["pipe", "pipe", "pipe"]);
  const ended = Promise.all([text(runner.stderr as Readable), once(runner, "close")]);
  runner.stdin?.end(JSON.stringify({ ...job, signal: undefined }));
  let results: Findings | undefined;
  for await (const json of createInterface({ input: runner.stdout as Readable })) {
    const line: RunnerLine = JSON.parse(json);
    if ("results" in line) results = line.results;
    else onResult?.(line.result, line.total);
  }
  const [errors] = await ended;
  job.signal?.throwIfAborted();
  if (!results) throw new AmbitError(`The probes stopped before their end. ${errors}`.trim());
  return results;
}
