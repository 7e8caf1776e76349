import type { DecidedEffect, Verdict } from "./decision.ts";
import type { Operation } from "./operation.ts";

export const RESULTS = ["allowed", "denied", "confirmed"] as const;
export type Result = (typeof RESULTS)[number];

/** The agent on record for what a person does with Ambit's own commands. */
export const PERSON = "user";

/** One line of the audit trail. */
export interface AuditRecord {
  readonly id: string;
  /** ISO 8601, in UTC. */
  readonly time: string;
  readonly agent: string;
  readonly session: string;
  readonly op: Operation;
  readonly target: string;
  readonly rule: string;
  /** What the policy said. An `ask` ends as `confirmed` or `denied`. */
  readonly verdict: Verdict;
  readonly result: Result;
  readonly details: RecordDetails;
}

export interface RecordDetails {
  readonly project?: string;
  readonly cwd?: string;
  readonly confined?: boolean;
  readonly reason?: string;
  /** Left out where the call's only effect is its own `op` and `target`. */
  readonly effects?: readonly DecidedEffect[];
  /** A tool's input, redacted and bounded. `truncated` is set beside it if any part was left out. */
  readonly input?: unknown;
  /** What the application told the guard, such as its user and tenant. */
  readonly context?: Readonly<Record<string, unknown>> | undefined;
  /** Who answered the call's question, and their reason, where the reply said so. */
  readonly approver?: string | undefined;
  readonly approverReason?: string | undefined;
  /** The model's framework has no tool of this name. */
  readonly unknownTool?: true;
  /** The call did not pass because its question went to a host's prompt or the approval queue. */
  readonly pending?: boolean;
  /** On a second record with a call's id: how the call ended. */
  readonly outcome?: Readonly<Record<string, unknown>>;
  /** On a summary of allowed reads: how many there were in the folder `target`. */
  readonly count?: number;
  readonly [more: string]: unknown;
}
