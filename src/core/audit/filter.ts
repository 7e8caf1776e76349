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

export function compileFilter({ id, agent, session, project, op, result, since, until }: RecordFilter): CompiledFilter {
  const needles = [id, agent, session, project, op, result].flatMap((text) =>
    text === undefined ? [] : Buffer.from(JSON.stringify(text).slice(1)),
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
      (to === undefined || record.time < to),
  };
}
