import { findLocalPause, isUnusedYes, isWaiting } from "../../core/approvals/pauses.ts";
import { ApprovalQueue } from "../../core/approvals/queue.ts";
import { compileFilter, type RecordFilter } from "../../core/audit/filter.ts";
import { changesIn } from "../../core/audit/format.ts";
import { isByPerson, isEnding, type OpenQuestions, type Sequels } from "../../core/audit/outcome.ts";
import type { StoredRecord } from "../../core/audit/read.ts";
import { isHeld } from "../../core/held/store.ts";
import { memoised } from "../../core/model/lists.ts";
import type { AuditRecord } from "../../core/model/record.ts";
import { plural, shorten } from "../../core/model/text.ts";
import type { Entry } from "./shapes.ts";

const LONGEST_HEADLINE = 500;

/** The questions that are open now. Each is looked up once, so take a new one for each view. */
export function openQuestions(stateFolder: string): OpenQuestions {
  const queue = new ApprovalQueue(stateFolder);
  return {
    waits: memoised(
      (id) => queue.find(id) !== undefined || isHeld(stateFolder, id) || isWaiting(findLocalPause(stateFolder, id)),
    ),
    isApproved: memoised((id) => queue.isApproved(id) || isUnusedYes(findLocalPause(stateFolder, id))),
  };
}

/** Passes the records that are listed and counted: all that pass `filter`, but for those that only end a call. */
export function listedBy(filter: RecordFilter): (record: AuditRecord) => boolean {
  const { passes } = compileFilter(filter);
  return (record) => !isEnding(record) && passes(record);
}

export function entryOf(record: StoredRecord, sequels: Sequels, open: OpenQuestions): Entry {
  return {
    record,
    outcome: sequels.outcomeOf(record, open),
    headline: shorten(headlineOf(record), LONGEST_HEADLINE),
    ending: sequels.endingOf(record.id),
    request: sequels.requestOf(record),
    undoneBy: sequels.undoneBy(record),
  };
}

function headlineOf(record: AuditRecord): string {
  const { op, target, rule, result, details } = record;
  const { command, count, undoes, outcome } = details;
  const call = op === "shell" || op === "spawn" ? target : `${op} ${target}`;
  if (undoes !== undefined) return `undo: ${command ?? undoes}`;
  if (rule === "prompt") return `${result === "denied" ? "no" : "yes"} at the agent's prompt: ${call}`;
  if (isByPerson(record)) return `${rule}: ${call}`;
  if (count !== undefined && count > 1) return `${plural(count, "read")} in ${target}`;
  if (Array.isArray(outcome?.standIns)) return `${call}, which gave stand-ins for ${outcome.standIns.join(", ")}`;
  const changes = changesIn(record);
  const what = changes > 1 ? plural(changes, "change") : call;
  if (typeof command === "string") return `${what}, by: ${command}`;
  return changes > 1 ? `${call} and ${changes - 1} more` : call;
}
