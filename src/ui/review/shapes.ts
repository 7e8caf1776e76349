// What a person is shown, as plain data. The command line and the console both get these.

import type { Operation } from "../../core/model/operation.ts";
import type { Outcome, OutcomeCounts } from "../../core/model/outcome.ts";
import type { AuditRecord } from "../../core/model/record.ts";

/** A record with what has become of it. */
export interface Entry {
  readonly record: AuditRecord & { readonly seq: number };
  readonly outcome: Outcome;
  /** One line, such as "npm test", "write 32 files, by: node gen.js" or "undo: rm -r src". It holds an agent's text. */
  readonly headline: string;
  /** How the call ended, such as `{ exitCode: 1 }`. */
  readonly ending?: Readonly<Record<string, unknown>>;
  /** The id under which its question, or its held changes, wait or waited. */
  readonly request?: string;
  /** The undo that took it back. A failed call stays `failed` when it is undone. */
  readonly undoneBy?: string;
}

/** A record passes if it meets every condition that is given. */
export interface ActivityFilter {
  readonly agent?: string;
  readonly session?: string;
  readonly project?: string;
  readonly op?: Operation;
  /** Any of these. */
  readonly outcomes?: readonly Outcome[];
  /** Part of a target, rule, reason, agent, approver, input or context, or a whole session or id. Any letter case. */
  readonly text?: string;
}

export interface ActivityQuery extends ActivityFilter {
  /** The chart has `bars` bars of `minutes` each, and ends now. */
  readonly chart: { readonly bars: number; readonly minutes: number };
  readonly rows: number;
  /** These narrow the rows alone: a time from which on, a time before which, and a `seq` before which. */
  readonly since?: number;
  readonly until?: number;
  readonly before?: number;
}

export interface Bar {
  readonly start: number;
  readonly end: number;
  readonly counts: OutcomeCounts;
}

export interface ActivitySnapshot {
  /** Newest first. */
  readonly rows: readonly Entry[];
  /** Older rows exist. Ask for them with `before` set to the last row's `seq`. */
  readonly hasMore: boolean;
  /** They count the records that pass the filter, each once. */
  readonly bars: readonly Bar[];
  /** Over the chart's period, busiest first, whichever agent and outcomes the filter names. */
  readonly agents: readonly { readonly agent: string; readonly counts: OutcomeCounts }[];
  /** Lines that were passed over because they are not records. */
  readonly damaged: number;
  /** Older records are still being read. */
  readonly isReading: boolean;
}

/** Two projects may each have a session of one name. */
export interface SessionName {
  readonly session: string;
  readonly project: string;
}

export interface SessionSummary extends SessionName {
  readonly agents: readonly string[];
  /** The times of its first and last call. */
  readonly start: number;
  readonly end: number;
  readonly calls: number;
  /** The files whose changes stand, as far as undo still keeps them. */
  readonly changes: number;
  /** Its records that are `refused`; `failed` or `timed-out`; and the questions that wait now. */
  readonly refusals: number;
  readonly failures: number;
  readonly questions: number;
}

export interface SessionList {
  /** The latest first. */
  readonly sessions: readonly SessionSummary[];
  readonly total: number;
  /** Every project on record, the latest first. */
  readonly projects: readonly string[];
  /** Older records are still being read, so counts may grow. Ask again. */
  readonly isReading: boolean;
}

export interface SessionDetail extends SessionSummary {
  /** Its net changes, by path. */
  readonly files: readonly FileChange[];
  /** The calls that changed files, newest first. Each id can be undone. */
  readonly edits: readonly SessionEdit[];
  /** Its commands and tool calls, oldest first. So are the next two. */
  readonly commands: readonly Entry[];
  /** What was refused or asked, or failed, of any kind. */
  readonly troubles: readonly Entry[];
  /** What a person answered, revoked or undid. */
  readonly answers: readonly Entry[];
  readonly hosts: readonly { readonly host: string; readonly reached: number; readonly refused: number }[];
}

export interface SessionEdit {
  readonly id: string;
  readonly time: number;
  readonly summary: string;
  readonly files: number;
  readonly isUndone: boolean;
}

/** One entry that a session changed, or that a yes would change. A folder's entries are each listed too. */
export interface FileChange {
  readonly kind: "create" | "change" | "delete" | "turn on";
  readonly path: string;
  /** All that the diff does not say, such as "binary, 12 to 14 bytes, mode 644 to 755" or "folder, 41 files". */
  readonly note?: string;
  /** Whether there are lines to fetch. */
  readonly hasDiff: boolean;
  /** Its diff is seldom wanted: a deleted file's text, binary content as rows of bytes, or git's own files. */
  readonly isFolded?: true;
  /** Somebody else has changed it too. */
  readonly isConflict?: true;
}

/** A part of one file's unified diff. An agent wrote it, so show it as plain text. */
export interface DiffPage {
  /** Each starts with `@`, `+`, `-`, a space or `\`. One that starts with `>` continues a very long line. */
  readonly lines: readonly string[];
  /** Where the next page starts, if there is one. */
  readonly next?: number;
}

/** One call, or a session: all of it, or what it did at and below some paths. */
export type UndoTarget = { readonly id: string } | (SessionName & { readonly paths?: readonly string[] });

/** An entry that an undo does not put back as it was, or does not remove. */
export interface LeftFile {
  readonly path: string;
  /** A phrase, such as "changed since, or in use". */
  readonly why: string;
}
