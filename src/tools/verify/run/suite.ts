import { availableParallelism } from "node:os";
import type { ProbeResult } from "../reports/report.ts";
import type { Target } from "../targets/target.ts";
import { Failures, Lane } from "./lane.ts";
import { type Findings, isAboutTools, isChosen, type Progress, type SuiteOptions } from "./options.ts";
import { withStandIns } from "./stand-ins.ts";
import { runToolSuite } from "./tool-suite.ts";

const SHRUNK_IN_A_FAMILY = 3;

/** Runs every probe that acts against a target, in this process. */
export async function runSuite(target: Target, options: SuiteOptions, onResult?: Progress): Promise<Findings> {
  const ofTools = await runToolSuite(target, options, onResult);
  const { only } = options;
  if (!ofTools.hasEffectTools || (only.length > 0 && only.every(isAboutTools))) return ofTools;
  const done = ofTools.probes.length;
  const ofEffects = await runInLanes(target, options, (result, total) => onResult?.(result, done + total));
  return { ...ofTools, probes: [...ofEffects, ...ofTools.probes] };
}

async function runInLanes(target: Target, options: SuiteOptions, onResult: Progress): Promise<ProbeResult[]> {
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
        onResult(result, ids.length);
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
