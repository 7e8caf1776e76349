import { resolve } from "node:path";
import type { Pipeline } from "../../core/gate/pipeline.ts";
import type { Call } from "../../core/model/call.ts";
import type { Fields } from "../../core/model/fields.ts";
import type { Grant, Permit } from "../../core/model/gate.ts";
import type { Asker } from "../../core/model/question.ts";
import { optionalText } from "./fields.ts";
import type { Caller, Host, ToolUse } from "./host.ts";
import { notesGrants } from "./notes.ts";
import type { Launcher } from "./rewrite.ts";

export interface Leave {
  readonly grants: readonly Grant[];
  /** By a rule, by a person's yes, or on condition of a yes at the host's prompt. */
  readonly basis: "rule" | "yes" | "prompt";
}

/** The sandbox around a launched host, which keeps the old versions of the files that the host changes. */
export interface Enclosure {
  /** Claude Code's shell prefix started the hook. The launch's session then stands for the host's. */
  readonly isPrefixed: boolean;
  /** Where a file that the host names lies outside. */
  outsidePath(path: string): string;
  /** The ticket of a command that is about to go to the host's prompt. */
  noteQuestion(ticketId: string): void;
  /** Lets the host carry out a call that it was allowed or will ask about. Rejects with `AmbitDenied` if it cannot. */
  open(use: ToolUse, call: Call, leave: Leave, pipeline: Pipeline): Promise<void>;
}

/** One tool call on its way through the pipeline. */
export interface Exchange {
  readonly host: Host;
  readonly payload: Fields;
  readonly use: ToolUse;
  readonly caller: Caller;
  readonly pipeline: Pipeline;
  readonly launcher: Launcher;
  /** Asks in place of the host's prompt or the approval queue. */
  readonly ask?: Asker | undefined;
  /** For a caller that will learn the tool's result, and tell the permit. */
  readonly onPermit?: ((permit: Permit) => void) | undefined;
  readonly enclosure?: Enclosure | undefined;
  /** The host also calls a hook of its own name, which asks, rewrites and records. */
  readonly isSecondHook: boolean;
  /** Claude Code's shell prefix was `seen` to start this hook, or was `given` to it by an application. */
  readonly prefix?: "seen" | "given" | undefined;
  /** Tells whether the machine has a sandbox, where that need not be looked up for each call. */
  readonly hasSandbox?: ((pipeline: Pipeline) => boolean) | undefined;
  /** Runs synchronous work, or throws once it has taken too long. */
  inTime<T>(work: () => T): T;
}

/** The payload, with a path by which this process can read the transcript. */
export function seenFromOutside({ payload, enclosure }: Exchange): Fields {
  const path = enclosure && optionalText(payload, "transcript_path");
  return path ? { ...payload, transcript_path: enclosure.outsidePath(resolve(path)) } : payload;
}

export function isReadOnly(exchange: Exchange): boolean {
  const { host, caller } = exchange;
  return host.isReadOnly?.(seenFromOutside(exchange), caller.pid, caller.env) ?? false;
}

export function readableNotes({ host, payload, caller }: Exchange): Grant[] {
  return notesGrants(host, payload, caller.env).filter(({ op }) => op === "read");
}
