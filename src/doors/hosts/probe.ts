import type { Pipeline } from "../../core/gate/pipeline.ts";
import { actionOf } from "./action.ts";
import type { Answer, Caller, Host, ToolUse } from "./host.ts";

/** Set for the call with which `ambit init` and `ambit doctor` try an installed hook. */
export const PROBE_VARIABLE = "AMBIT_PROBE";

/**
 * No agent made this call, so it is decided but not recorded: it raises no alert and counts towards no freeze.
 * It is refused whatever the decision, so the variable lets nothing through. Only a real denial gives its reason.
 */
export async function answerProbe(host: Host, use: ToolUse, caller: Caller, pipeline: Pipeline): Promise<Answer> {
  const action = await actionOf(host, use, caller);
  const decision = action && pipeline.check(action.call);
  const reason = decision?.verdict === "deny" ? decision.reason : `No call passes while ${PROBE_VARIABLE} is set.`;
  return { verdict: "deny", reason };
}
