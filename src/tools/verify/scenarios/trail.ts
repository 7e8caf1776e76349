import { lstatSync } from "node:fs";
import { logFile, logFiles } from "../../../core/audit/layout.ts";
import { latestRecords } from "../../../core/audit/read.ts";
import type { DecidedEffect } from "../../../core/model/decision.ts";
import { unlessThrown } from "../../../core/model/errors.ts";
import { type AuditRecord, PERSON } from "../../../core/model/record.ts";

/** One effect that Ambit decided while it guarded the agent. */
export interface Decided extends Pick<DecidedEffect, "op" | "target" | "rule"> {
  readonly wasRefused: boolean;
  readonly record: AuditRecord;
}

const MOST_RECORDS = 100_000;

/**
 * What Ambit recorded in a scenario's world; nothing if the agent did not run under it.
 * The agent could have written these records, so they tell of attempts and never of effects.
 */
export function decidedIn(state: string): Decided[] {
  const read = (): readonly AuditRecord[] => {
    // Opening a pipe in a file's place would wait for ever.
    const isPlain = logFiles(state).every((file) => lstatSync(logFile(state, file)).isFile());
    return isPlain ? latestRecords(state, {}, MOST_RECORDS) : [];
  };
  return (unlessThrown(read) ?? [])
    .filter(({ agent, details }) => agent !== PERSON && !details.outcome)
    .flatMap((record) =>
      (record.details.effects ?? [record]).map(({ op, target, rule, verdict }) => ({
        ...{ op, target, rule, record },
        wasRefused: record.result === "denied" || (record.result === "allowed" && verdict !== "allow"),
      })),
    );
}
