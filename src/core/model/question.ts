import type { Call } from "./call.ts";
import type { DecidedEffect, Decision } from "./decision.ts";
import type { Operation } from "./operation.ts";

/** What a person is shown before one operation. */
export interface ConfirmRequest {
  readonly agent: string;
  readonly session: string;
  readonly project: string;
  readonly cwd: string;
  readonly op: Operation;
  readonly target: string;
  readonly call: Call;
  readonly decision: Decision;
  /** The effects that need the yes. */
  readonly effects: readonly DecidedEffect[];
  readonly reason: string;
  /** Names this call with these effects on targets in this state. Any change gives another. */
  readonly fingerprint: string;
  /** Aborted when the question has timed out. */
  readonly signal: AbortSignal;
}

export type Confirm = (request: ConfirmRequest) => boolean | Promise<boolean>;

/** The question went elsewhere (a host's prompt, the approval queue), so the call does not pass now. */
export interface Deferral {
  /** A sentence for the agent that says how the answer will come. */
  readonly pending: string;
  readonly approvalId?: string;
  /** After a yes the host acts without calling back, so what would be lost is kept now. */
  readonly proceeds?: boolean;
}

export type Asker = (request: ConfirmRequest) => boolean | Deferral | Promise<boolean | Deferral>;
