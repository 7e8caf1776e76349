// The two ways to ask for a remedy: about a call that a person typed, and about one on record.
import { existsSync } from "node:fs";
import { REDACTED } from "../../../core/audit/redact.ts";
import type { Pipeline } from "../../../core/gate/pipeline.ts";
import type { Call } from "../../../core/model/call.ts";
import type { Decision } from "../../../core/model/decision.ts";
import { AmbitError } from "../../../core/model/errors.ts";
import type { AuditRecord } from "../../../core/model/record.ts";
import type { Environment } from "../../../core/os/places.ts";
import { CallList } from "../../../core/policy/conditions/call-list.ts";
import { Facts } from "../../../core/policy/conditions/facts.ts";
import type { Policy } from "../../../core/policy/policy.ts";
import { policyInForce } from "../history/in-force.ts";
import { recordedCall } from "../history/trail.ts";
import { exactCondition } from "./exact-input.ts";
import { type Remedy, remedyFor } from "./remedy.ts";

const BY_EARLIER_CALLS =
  "With no earlier calls it would pass. The tool's conditions read those of the session, so change them to allow more.";

export function remedyForCall(call: Call, decision: Decision, pipeline: Pipeline, sandbox?: boolean): Promise<Remedy> {
  const { policy, env, cwd, context } = pipeline;
  const past = { call: { ...call, cwd }, passed: false, count: 1 };
  const facts = new Facts(call.input, context, CallList.of([]));
  const when = exactCondition(call.input, context);
  return remedyFor({ past, effects: decision.effects, policy, env, sandbox, facts, when });
}

/** `named` is a policy that a person named. It stands for that of its own project only. */
export async function remedyForRecord(record: AuditRecord, env: Environment, named?: Policy): Promise<Remedy> {
  const { project = "", input, context, truncated } = record.details;
  const past = recordedCall(record, project);
  if (!past) throw new AmbitError("This record is not of an agent's call.");
  if (!existsSync(project)) throw new AmbitError("The project of this call is no longer there.");
  const policy = named?.project === project ? named : await policyInForce({ cwd: project, env, agent: record.agent });
  const when = input === undefined || truncated ? undefined : exactCondition(input, context);
  const facts = new Facts(input, context, CallList.of([]));
  const effects = past.recorded?.effects ?? [];
  const remedy = await remedyFor({
    past,
    effects,
    policy,
    env,
    facts,
    when: when?.includes(REDACTED) ? undefined : when,
  });
  const { op, target } = record;
  // A record does not hold the calls before it, so it cannot be said to pass now.
  if (remedy.kind !== "allowed" || op !== "tool" || !policy.conditions.readCalls(target)) return remedy;
  return { kind: "impossible", obstacles: [{ op, target, why: BY_EARLIER_CALLS }] };
}
