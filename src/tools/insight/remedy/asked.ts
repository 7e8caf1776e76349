// The two ways to ask for a remedy: about a call that a person typed, and about one on record.
import { existsSync } from "node:fs";
import { loadPolicy } from "../../../core/config/policy-loader.ts";
import type { Pipeline } from "../../../core/gate/pipeline.ts";
import type { Call } from "../../../core/model/call.ts";
import type { Decision } from "../../../core/model/decision.ts";
import { AmbitError } from "../../../core/model/errors.ts";
import type { AuditRecord } from "../../../core/model/record.ts";
import type { Environment } from "../../../core/os/places.ts";
import type { Policy } from "../../../core/policy/policy.ts";
import { recordedCall } from "../history/trail.ts";
import { type Remedy, remedyFor } from "./remedy.ts";

export function remedyForCall(call: Call, decision: Decision, pipeline: Pipeline, sandbox?: boolean): Promise<Remedy> {
  const { policy, env, cwd } = pipeline;
  const past = { call: { ...call, cwd }, passed: false, count: 1 };
  return remedyFor({ past, effects: decision.effects, policy, env, sandbox });
}

/** `named` is a policy that a person named. It stands for that of its own project only. */
export async function remedyForRecord(record: AuditRecord, env: Environment, named?: Policy): Promise<Remedy> {
  const { project = "" } = record.details;
  const past = recordedCall(record, project);
  if (!past) throw new AmbitError("This record is not of an agent's call.");
  if (!existsSync(project)) throw new AmbitError("The project of this call is no longer there.");
  const policy = named?.project === project ? named : await loadPolicy({ cwd: project, env });
  return remedyFor({ past, effects: past.recorded?.effects ?? [], policy, env });
}
