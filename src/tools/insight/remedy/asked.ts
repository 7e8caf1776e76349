// The two ways to ask for a remedy: about a call that a person typed, and about one on record.
import { existsSync } from "node:fs";
import { REDACTED } from "../../../core/audit/redact.ts";
import { loadPolicy } from "../../../core/config/policy-loader.ts";
import type { Pipeline } from "../../../core/gate/pipeline.ts";
import type { Call } from "../../../core/model/call.ts";
import type { Decision } from "../../../core/model/decision.ts";
import { AmbitError } from "../../../core/model/errors.ts";
import type { AuditRecord } from "../../../core/model/record.ts";
import type { Environment } from "../../../core/os/places.ts";
import { CallList } from "../../../core/policy/conditions/call-list.ts";
import { type EarlierCalls, Facts } from "../../../core/policy/conditions/facts.ts";
import type { Policy } from "../../../core/policy/policy.ts";
import { recordedCall } from "../history/trail.ts";
import { exactCondition } from "./exact-input.ts";
import { type Remedy, remedyFor } from "./remedy.ts";

/** A condition that reads them fails, so no line is said to work on the strength of calls that are not known. */
const UNKNOWN_CALLS: EarlierCalls = {
  select() {
    throw new AmbitError("a record does not hold the calls before it");
  },
};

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
  const policy = named?.project === project ? named : await loadPolicy({ cwd: project, env });
  const when = input === undefined || truncated ? undefined : exactCondition(input, context);
  const facts = new Facts(input, context, UNKNOWN_CALLS);
  const effects = past.recorded?.effects ?? [];
  return remedyFor({ past, effects, policy, env, facts, when: when?.includes(REDACTED) ? undefined : when });
}
