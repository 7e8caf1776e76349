import type { Pipeline } from "../../core/gate/pipeline.ts";
import type { Call } from "../../core/model/call.ts";
import type { Decision } from "../../core/model/decision.ts";
import type { CheckOptions } from "../../core/model/gate.ts";
import { isPathOperation } from "../../core/model/operation.ts";
import { startsAtHome } from "../../core/model/paths.ts";

/** No shell has expanded a quoted `~`, and whoever types a target means the home folder. */
export function typedCall(pipeline: Pipeline, call: Call): Call {
  const inHome = isPathOperation(call?.op) && startsAtHome(String(call.target));
  return inHome ? { ...call, target: pipeline.policy.home + call.target.slice(1) } : call;
}

export function decideTyped(pipeline: Pipeline, call: Call, options?: CheckOptions): Decision {
  return pipeline.check(typedCall(pipeline, call), options);
}
