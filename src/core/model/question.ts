import type { Call } from "./call.ts";
import type { DecidedEffect, Decision } from "./decision.ts";
import type { Fields } from "./fields.ts";
import type { Grant } from "./gate.ts";
import type { Operation } from "./operation.ts";

/** The running command that raised a question. */
export interface RunningCommand {
  readonly command: string;
  /** A digest of the command, its folder, agent and session. */
  readonly key: string;
  /** The yeses that this run has used. Its next run needs them again. */
  readonly earlier: readonly Grant[];
}

/** What a person is shown before one operation. */
export interface ConfirmRequest {
  readonly agent: string;
  readonly session: string;
  /** What the application gave to `createGuard` or `narrow`. */
  readonly context?: Fields | undefined;
  readonly project: string;
  readonly cwd: string;
  readonly op: Operation;
  readonly target: string;
  readonly call: Call;
  readonly decision: Decision;
  /** The effects that need the yes. */
  readonly effects: readonly DecidedEffect[];
  readonly reason: string;
  /** A digest of the call, its effects and the state of their targets. Any change gives a different one. */
  readonly fingerprint: string;
  readonly during?: RunningCommand;
  /** Aborted when the question has timed out. */
  readonly signal: AbortSignal;
}

/** With "session", the yes also covers the same effects on the same targets until the session ends. */
export type PlainReply = boolean | "session";

/** A reply that says, for the record, who gave it and why. */
export interface SignedReply {
  readonly answer: PlainReply;
  readonly by?: string | undefined;
  readonly reason?: string | undefined;
}

export type Reply = PlainReply | SignedReply;

export type Confirm = (request: ConfirmRequest) => Reply | Promise<Reply>;

/** The question went elsewhere (a host's prompt, the approval queue), so the call does not pass now. */
export interface Deferral {
  /** A sentence for the agent that says how the answer will come. */
  readonly pending: string;
  readonly approvalId?: string;
  /** After a yes the host acts without calling back, so old versions are saved for undo now. */
  readonly proceeds?: boolean;
  /** The call is admitted again after the yes, so it does not count as made until then. */
  readonly comesBack?: boolean;
}

/** An answer that was given earlier, under an id. */
export interface StoredReply extends SignedReply {
  readonly approvalId: string;
}

/** `refusal` says why the call cannot pass and nothing waits. */
export type AskerReply = Reply | StoredReply | Deferral | { readonly refusal: string };

export type Asker = (request: ConfirmRequest) => AskerReply | Promise<AskerReply>;

export function isYes(reply: AskerReply): boolean {
  const answer = typeof reply === "object" && reply && "answer" in reply ? reply.answer : reply;
  return answer === true || answer === "session";
}
