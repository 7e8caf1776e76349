// What the page and the server say to each other.
import type { FrozenAgent } from "../../core/alerts/freeze.ts";
import type { NarrowRule, RememberedRule } from "../../core/approvals/remembered.ts";
import type { SessionAnswer } from "../../core/approvals/session-answers.ts";
import type { Decision } from "../../core/model/decision.ts";
import type { Operation } from "../../core/model/operation.ts";
import type { Outcome } from "../../core/model/outcome.ts";
import type { Remedy } from "../../tools/insight/remedy/remedy.ts";
import type { Report } from "../../tools/verify/reports/report.ts";
import type { Approval, ApproveOptions, ShownRequest, Waiting } from "../review/review.ts";
import type { DiffPage, SessionDetail, SessionList, SessionName, UndoTarget } from "../review/shapes.ts";
import type { Undoable, UndoOptions, UndoPreview } from "../review/undoing.ts";

/** An id can be used again once its request is settled. With the time, it names the one that was shown. */
export type RequestName = Pick<Waiting, "id" | "time">;

export type WaitingLine = Pick<Waiting, "id" | "time" | "kind" | "agent" | "project" | "op" | "target">;

export interface Overview {
  readonly waiting: readonly WaitingLine[];
  readonly remembered: readonly RememberedRule[];
  readonly forSessions: readonly SessionAnswer[];
  readonly frozen: readonly FrozenAgent[];
  /** A destination's address may hold a secret, so only its kind is named. */
  readonly undelivered: readonly { readonly kind: string; readonly count: number; readonly problem: string }[];
}

/** A call as a person typed it. `input` and `context` are JSON. */
export interface TypedCall {
  readonly op?: Operation;
  readonly target: string;
  readonly input?: string;
  readonly context?: string;
  readonly sandbox?: boolean;
}

export interface Trial {
  /** The call as it was read. */
  readonly op: Operation;
  readonly target: string;
  readonly decision: Decision;
  readonly remedy: Remedy | undefined;
  readonly cwd: string;
  readonly policyFiles: readonly string[];
}

type Nothing = Record<string, never>;

/** Each is `POST /api/NAME`, with JSON both ways. */
export interface Actions {
  overview(input: Nothing): Overview;
  sessions(input: { project?: string; count: number }): SessionList;
  session(input: SessionName): SessionDetail;
  diff(input: { of: SessionName | RequestName; path: string; from?: number }): DiffPage;
  request(input: RequestName): ShownRequest;
  outcome(input: RequestName): Outcome;
  rules(input: RequestName & Pick<ApproveOptions, "session">): readonly (NarrowRule & { readonly scope: string })[];
  approve(input: RequestName & Pick<ApproveOptions, "remember" | "session" | "force" | "shown">): Approval;
  reject(input: RequestName): Waiting;
  revoke(input: { id: string }): NarrowRule;
  unfreeze(input: { agent: string }): null;
  undoable(input: Nothing): readonly Undoable[];
  previewUndo(input: UndoTarget): UndoPreview;
  undo(input: { target: UndoTarget } & Pick<UndoOptions, "newer" | "shown">): UndoPreview & { readonly id?: string };
  /** Null where no operation was named, and the text could be of several. */
  check(input: TypedCall): Trial | null;
  remedy(input: { id: string; seq: number }): Remedy;
  report(input: Nothing): Report | null;
}

export type InputOf<Name extends keyof Actions> = Parameters<Actions[Name]>[0];
export type OutputOf<Name extends keyof Actions> = ReturnType<Actions[Name]>;

/** `POST /api/timeline` answers an `ActivityQuery` with a snapshot a line, for as long as the page listens. */
export const MOST_ROWS = 800;
