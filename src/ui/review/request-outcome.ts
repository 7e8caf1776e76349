import { holdingAny } from "../../core/audit/filter.ts";
import { Sequels } from "../../core/audit/outcome.ts";
import { batchesBackward, type StoredRecord } from "../../core/audit/read.ts";
import type { Outcome } from "../../core/model/outcome.ts";
import { openQuestions } from "./entries.ts";

const NOT_ALLOWED = holdingAny(['"result":"denied"', '"result":"confirmed"']);
/** Processes take turns at the log, so its times are only nearly in order. */
const DISORDER_MS = 5000;

/** What has become of the request that waited under an id from a time on. An id can be used again later. */
export function outcomeOfRequest(stateFolder: string, id: string, time: number): Outcome {
  const [sequels, open] = [new Sequels(), openQuestions(stateFolder)];
  let [question, answer]: (StoredRecord | undefined)[] = [];
  for (const { records } of batchesBackward(stateFolder, NOT_ALLOWED)) {
    for (const record of records.toReversed()) {
      sequels.add(record);
      if (record.details.approvalId !== id || Date.parse(record.time) < time) continue;
      if (record.details.pending) question = record;
      else answer = record;
    }
    if (records.some((record) => Date.parse(record.time) < time - DISORDER_MS)) break;
  }
  if (question) return sequels.stateOf(question, open);
  // A file that stops its project waits without a call.
  if (answer) return answer.result === "denied" ? "rejected" : "used";
  return open.waits(id) ? "waiting" : "expired";
}
