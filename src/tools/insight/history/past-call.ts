import type { Call } from "../../../core/model/call.ts";
import type { DecidedEffect, Verdict } from "../../../core/model/decision.ts";
import type { Bounds } from "../../../core/policy/document.ts";
import type { RecordedTool } from "./recorded-facts.ts";

/** One call from the audit trail or a transcript. */
export interface PastCall {
  readonly call: Call & { readonly cwd: string };
  /** It was allowed or confirmed. A question that is still open has not passed. */
  readonly passed: boolean;
  /** How many calls it stands for. */
  readonly count: number;
  /** Present for the audit trail. */
  readonly recorded?: Recorded;
  /** Why it cannot be decided again, as the end of "3 calls …". */
  readonly gap?: string;
}

export interface Recorded {
  /** What the policy said, before any person answered. */
  readonly verdict: Verdict;
  readonly effects: readonly DecidedEffect[];
  readonly confined: boolean;
  /** The call's target is the folder of one or more reads, and not what was read. */
  readonly isReadCount: boolean;
  readonly narrowings: readonly Bounds[];
  readonly session: string;
  /** Set for a tool, and for a host's own tool that a rule named. */
  readonly tool: RecordedTool | undefined;
  /** Its question was left open. If the answer was yes, the call has a second record. */
  readonly isPending: boolean;
}
