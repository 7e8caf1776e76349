import type { AuditRecord, RecordDetails } from "../model/record.ts";
import type { AlertEvent } from "../policy/sections/alerts.ts";

/** One event to report to an administrator. It contains no secret. */
export interface Notice
  extends Partial<Pick<AuditRecord, "id" | "agent" | "op" | "target" | "rule" | "result">>,
    Pick<RecordDetails, "input" | "context" | "approver"> {
  readonly event: AlertEvent;
  readonly time: string;
  /** One printable line. */
  readonly text: string;
  readonly project?: string;
  readonly reason?: string;
}
