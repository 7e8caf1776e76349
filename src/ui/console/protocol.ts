// What the page and the server say to each other.
import type { FrozenAgent } from "../../core/alerts/freeze.ts";
import type { NarrowRule, RememberedRule } from "../../core/approvals/remembered.ts";
import type { SessionAnswer } from "../../core/approvals/session-answers.ts";
import type { Status } from "../../core/audit/format.ts";
import type { StoredRecord } from "../../core/audit/read.ts";
import type { Decision } from "../../core/model/decision.ts";
import type { Operation } from "../../core/model/operation.ts";
import type { AuditRecord } from "../../core/model/record.ts";
import type { Report } from "../../tools/verify/reports/report.ts";
import type { Approval, ApproveOptions, Waiting } from "../review/review.ts";
import type { FileChange } from "../review/shapes.ts";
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

export interface ShownRequest extends Waiting {
  readonly changes: readonly FileChange[];
}

export interface CheckResult {
  readonly decision: Decision;
  readonly cwd: string;
  readonly policyFiles: readonly string[];
}

type Nothing = Record<string, never>;

/** Each is `POST /api/NAME`, with JSON both ways. */
export interface Actions {
  overview(input: Nothing): Overview;
  request(input: RequestName): ShownRequest;
  rules(input: RequestName & Pick<ApproveOptions, "session">): readonly (NarrowRule & { readonly scope: string })[];
  approve(input: RequestName & Omit<ApproveOptions, "folder">): Approval;
  reject(input: RequestName): Waiting;
  revoke(input: { id: string }): NarrowRule;
  unfreeze(input: { agent: string }): null;
  undoable(input: Nothing): readonly Undoable[];
  previewUndo(input: { id: string }): UndoPreview;
  undo(input: { id: string } & Pick<UndoOptions, "newer">): UndoPreview & { readonly id?: string };
  check(input: { op: Operation; target: string; sandbox?: boolean }): CheckResult;
  report(input: Nothing): Report | null;
}

export type InputOf<Name extends keyof Actions> = Parameters<Actions[Name]>[0];
export type OutputOf<Name extends keyof Actions> = ReturnType<Actions[Name]>;

export const KINDS = ["allowed", "asked", "denied"] as const;
export type Kind = (typeof KINDS)[number];
export type Counts = Record<Kind, number>;

export function totalOf({ allowed, asked, denied }: Counts): number {
  return allowed + asked + denied;
}

/** The periods that the chart can cover, each as so many bars of so many minutes. */
export const PERIODS = {
  "1 hour": { bars: 60, minutes: 1 },
  "24 hours": { bars: 48, minutes: 30 },
  "7 days": { bars: 56, minutes: 180 },
  "30 days": { bars: 60, minutes: 720 },
} as const;

export const MOST_ROWS = 1000;

/** `POST /api/timeline` answers this with a `Snapshot` a line, for as long as the page listens. */
export interface TimelineQuery {
  readonly period: keyof typeof PERIODS;
  readonly rows: number;
  readonly agent?: string;
  readonly op?: Operation;
  readonly kind?: Kind;
  /** Part of a target, rule, session or id, in any letter case. */
  readonly text?: string;
  /** Lists only the records from before this time. */
  readonly until?: number;
}

export interface Row {
  readonly status: Status;
  readonly record: StoredRecord;
  readonly outcome?: AuditRecord["details"]["outcome"];
}

export interface Bar extends Counts {
  readonly start: number;
  readonly end: number;
}

export interface Snapshot {
  /** Newest first. */
  readonly rows: readonly Row[];
  readonly bars: readonly Bar[];
  /** Busiest first, whichever agent the query names. */
  readonly agents: readonly (Counts & { readonly agent: string })[];
  /** Lines that were passed over because they are not records. */
  readonly damaged: number;
  /** Older records are still being read. */
  readonly isReading: boolean;
}
