import type { Call, CalledTool, EarlierCall } from "./call.ts";
import type { Decision } from "./decision.ts";
import type { Effect, PathEffect, SpawnEffect, TransferEffect } from "./effect.ts";
import type { Fields } from "./fields.ts";
import type { Operation, PathOperation } from "./operation.ts";
import type { Asker } from "./question.ts";
import type { TrustedCommand } from "./run-plan.ts";

/** A real path that a call was admitted on. Only a `Permit` gives one, and what is derived from it is a plain string. */
export type CheckedPath = string & { readonly checked: unique symbol };

/** Where a file effect really leads. */
export interface ResolvedEffect<Path extends string = string> {
  readonly op: (PathEffect | TransferEffect)["op"];
  readonly target: Path;
  readonly from?: Path;
  readonly truncates?: boolean;
  /** Of a write: nothing was there when the call was decided. */
  readonly isNew?: boolean | undefined;
}

/** An operation that a person approved. A path covers everything below it. Plain data, so it can be stored. */
export interface Grant {
  readonly op: Operation | "unknown";
  readonly target: string;
  /** The one method and path that was approved on a host. */
  readonly request?: string;
  /** The person was told that it cannot be undone. */
  readonly isFinal?: true;
  /** Nobody was asked: a host keeps its notes or skills there. */
  readonly isHostsOwn?: true;
}

/** The grants that approving a decision gives. */
export function grantsOf({ effects }: Pick<Decision, "effects">): Grant[] {
  return effects
    .filter(({ verdict }) => verdict === "ask")
    .map(({ op, target, rule, request }) => ({
      op,
      target,
      ...(request && { request }),
      ...(rule === "undo" && { isFinal: true }),
    }));
}

/** The result of analysing a call. Later steps use this, never the display text of the decision. */
export interface Analysis {
  readonly effects: readonly Effect[];
  /** The commands that a `shell` rule or a person lets run outside the sandbox. */
  readonly trusted: ReadonlyMap<SpawnEffect, Pick<TrustedCommand, "isStatusOnly" | "isByPreset">>;
}

/** In place of a tool's result that reaches the agent by a way which Ambit does not read. */
export const UNSEEN: unique symbol = Symbol("unseen");

/** A permit is the authorisation to carry out one call. It exists only once the call is decided and recorded. */
export interface Permit {
  /** The id of the call's audit record and undo record. */
  readonly id: string;
  readonly result: "allowed" | "confirmed";
  readonly decision: Decision;
  readonly analysis: Analysis;
  /** The call's file effects, in their order. */
  readonly paths: readonly ResolvedEffect<CheckedPath>[];
  readonly grants: readonly Grant[];
  /** Whether an entry met while acting on a tree is within the rules or the grants. */
  covers(op: PathOperation, path: string, isFolder: boolean): path is CheckedPath;
  /** Reports that the call has finished, so that undo can tell its result from later edits. */
  done(): void;
  /** Reports a tool's result, which conditions on later calls may need. Only after `reportsResult`. */
  returned(result: unknown): void;
  /** Reports that the tool will not run after all, so that the call leaves the session's `calls`. */
  withdraw(): void;
  /** Records how the call ended. */
  recordOutcome(outcome: Readonly<Record<string, unknown>>): void;
}

export interface DecideOptions {
  /** Whether a command would run confined. By default, as this machine allows. */
  readonly sandbox?: boolean;
  /** The grants already approved for the enclosing call. */
  readonly grants?: readonly Grant[];
  /** The effects are changes that the supervisor saw: their paths are resolved, and it handles hard links. */
  readonly resolved?: boolean;
  /** The tool that makes a call of another kind, such as a host's `Bash`. Conditions see it as they see any tool. */
  readonly tool?: CalledTool | undefined;
}

/** For `check` alone: what conditions see in place of the guard's own context and the session's calls. */
export interface CheckOptions extends DecideOptions {
  readonly context?: Fields | undefined;
  readonly calls?: readonly EarlierCall[] | undefined;
}

export interface Objection {
  readonly verdict: "ask" | "deny";
  readonly rule: string;
  readonly reason: string;
}

export interface AdmitOptions extends DecideOptions {
  /** Asks in place of the guard's own `confirm`. */
  readonly ask?: Asker;
  /** False where the caller keeps the old versions for undo itself, or nothing acts yet. */
  readonly keep?: boolean;
  /** A cause to ask or refuse that lies outside the policy, such as a rule in a host's own settings. */
  readonly objection?: Objection;
  /** The id of a record that already stands for this call. If the call passes, it gets no second one. */
  readonly continues?: string;
  /** The caller will tell the permit the tool's result. Otherwise it is unknown, and a condition that needs it refuses. */
  readonly reportsResult?: boolean;
  /** What the tool does is recorded anyway, so an allowed call needs a record only where conditions may read it. */
  readonly isQuiet?: boolean;
  /** For a yes that was stored by a release whose fingerprints did not sort keys. */
  readonly keepsKeyOrder?: boolean | undefined;
  /** Added to the call's record. */
  readonly details?: Readonly<Record<string, unknown>>;
}

/** The pipeline as enforcers see it. */
export interface Gate {
  readonly cwd: string;
  /** Decides; does and records nothing. */
  check(call: Call, options?: CheckOptions): Decision;
  /** Decides, asks if needed, saves old versions for undo, and records. Rejects with `AmbitDenied`. */
  admit(call: Call, options?: AdmitOptions): Promise<Permit>;
  /** Refuses a call for a cause that only the enforcer can see: records it and throws `AmbitDenied`. */
  refuse(call: Call, reason: string): never;
  /** Runs the body of an admitted call. Its approved effects are not asked about again inside. */
  during<T>(permit: Permit, work: () => T | Promise<T>): Promise<T>;
}
