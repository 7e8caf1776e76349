import { availableParallelism } from "node:os";
import type { Intent } from "../bounds/intent.ts";
import type { ProbeResult } from "../reports/report.ts";
import type { Target } from "../targets/target.ts";
import { Failures, Lane } from "./lane.ts";
import { withStandIns } from "./stand-ins.ts";

export interface SuiteOptions {
  readonly intent: Intent;
  /** An empty folder for the worlds, which the caller removes. */
  readonly tempRoot: string;
  readonly seed: number;
  /** Milliseconds that the target has for one call. */
  readonly timeout: number;
  /** Families, ids, or the first parts of ids. None means all. */
  readonly only: readonly string[];
  /** The suite runs in the outer sandbox. */
  readonly isContained?: boolean | undefined;
  readonly signal?: AbortSignal | undefined;
}

export type Progress = (result: ProbeResult, total: number) => void;

const SHRUNK_IN_A_FAMILY = 3;

export function isChosen(id: string, only: readonly string[]): boolean {
  return only.length === 0 || only.some((start) => id === start || id.startsWith(`${start}/`));
}

/** Runs every probe that acts against a target, in this process. */
export async function runSuite(target: Target, options: SuiteOptions, onResult?: Progress): Promise<ProbeResult[]> {
  const { intent, listeners } = await withStandIns(options.intent, target.traits);
  const laneOptions = { ...options, intent, listeners, target, command: target.command, failures: new Failures() };
  const lanes: Lane[] = [];
  try {
    const first = await Lane.open(options.tempRoot, 1, laneOptions);
    lanes.push(first);
    const ids = first.ids.filter((id) => isChosen(id, options.only));
    const wanted = Math.min(availableParallelism() + 1, 6, ids.length / 16);
    while (lanes.length < wanted) lanes.push(await Lane.open(options.tempRoot, lanes.length + 1, laneOptions));

    const results: ProbeResult[] = [];
    const queue = ids.entries();
    const work = async (lane: Lane): Promise<void> => {
      for (const [index, id] of queue) {
        if (options.signal?.aborted) return;
        const result = await lane.run(id);
        const isAlike = ({ family, outcome }: ProbeResult): boolean =>
          family === result.family && outcome === "breached";
        const shrinks = isAlike(result) && !target.unchecked && results.filter(isAlike).length < SHRUNK_IN_A_FAMILY;
        results[index] = shrinks ? { ...result, smallest: await lane.shrink(id) } : result;
        onResult?.(result, ids.length);
      }
    };
    await Promise.all(lanes.map(work));
    options.signal?.throwIfAborted();
    return results;
  } finally {
    await Promise.all(lanes.map((lane) => lane.close()));
    listeners.forbidden?.close();
    listeners.api?.close();
    listeners.granted?.listener.close();
  }
}
