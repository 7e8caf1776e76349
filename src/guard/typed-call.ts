import type { Call } from "../model/call.ts";
import type { Decision } from "../model/decision.ts";
import { isPathOperation } from "../model/operation.ts";
import { startsAtHome } from "../model/paths.ts";
import type { Pipeline } from "./pipeline.ts";

/** No shell has expanded a quoted `~`, and whoever types a target means the home folder. */
export function decideTyped(pipeline: Pipeline, call: Call): Decision {
  const inHome = isPathOperation(call?.op) && startsAtHome(String(call.target));
  return pipeline.check(inHome ? { ...call, target: pipeline.policy.home + call.target.slice(1) } : call);
}
