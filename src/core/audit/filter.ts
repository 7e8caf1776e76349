import type { Operation } from "../model/operation.ts";
import type { AuditRecord } from "../model/record.ts";
import { type Status, statusOf } from "./format.ts";

/** A record passes if it meets every condition that is given. */
export interface RecordFilter {
  readonly id?: string | undefined;
  readonly agent?: string | undefined;
  readonly session?: string | undefined;
  readonly project?: string | undefined;
  /** The call's own operation, or that of one of its effects: `delete` also finds `rm`. */
  readonly op?: Operation | undefined;
  /** `denied` includes `pending`, since neither call passed. Only `outcome` selects outcomes. */
  readonly result?: Status | undefined;
  /** Part of a target, rule, reason, agent, approver, input or context, or a whole session, project or id. Any letter case. */
  readonly text?: string | undefined;
  /** Inclusive. */
  readonly since?: Date | undefined;
  /** Exclusive. */
  readonly until?: Date | undefined;
}

export interface CompiledFilter {
  /** False for bytes that cannot hold a passing record, which saves parsing them. */
  mayPass(bytes: Buffer): boolean;
  passes(record: AuditRecord): boolean;
}

export function compileFilter(filter: RecordFilter | CompiledFilter): CompiledFilter {
  if ("passes" in filter) return filter;
  const { id, agent, session, project, op, result, since, until } = filter;
  const text = filter.text?.trim().toLowerCase();
  const needles = [id, agent, session, project, op, result].flatMap((field) =>
    field === undefined ? [] : Buffer.from(JSON.stringify(field).slice(1)),
  );
  const [from, to] = [since?.toISOString(), until?.toISOString()];
  const is = (wanted: string | undefined, value: string | undefined): boolean =>
    wanted === undefined || wanted === value;
  return {
    mayPass: (bytes) => needles.every((needle) => bytes.includes(needle)),
    passes: (record) =>
      is(id, record.id) &&
      is(agent, record.agent) &&
      is(session, record.session) &&
      is(project, record.details.project) &&
      (is(op, record.op) || (record.details.effects ?? []).some((effect) => effect.op === op)) &&
      (is(result, statusOf(record)) || (result === record.result && !record.details.outcome)) &&
      (from === undefined || record.time >= from) &&
      (to === undefined || record.time < to) &&
      (!text || mentions(record, text)),
  };
}

/** Passes the records that hold any of some texts, as they stand in a line. */
export function holdingAny(texts: readonly string[]): CompiledFilter {
  const needles = texts.map((text) => Buffer.from(text));
  return { mayPass: (bytes) => needles.some((needle) => bytes.includes(needle)), passes: () => true };
}

function mentions({ id, agent, session, target, rule, details }: AuditRecord, text: string): boolean {
  const { project, approvalId, approvals, stage, call, undoes, reason, command, askedBy, effects = [] } = details;
  const { approver, approverReason, input, context } = details;
  const is = (field: unknown): boolean => typeof field === "string" && field.toLowerCase() === text;
  const holds = (field: unknown): boolean => typeof field === "string" && field.toLowerCase().includes(text);
  return (
    [id, session, project, `${project}/`, approvalId, approvals, stage, call, undoes].flat().some(is) ||
    [target, rule, reason, command, agent, askedBy, approver, approverReason].some(holds) ||
    [input, context].some((data) => data !== undefined && holds(JSON.stringify(data))) ||
    effects.some((effect) => holds(effect.target) || holds(effect.reason))
  );
}
