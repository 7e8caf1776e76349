import type { Stops } from "../approvals/stops.ts";
import type { CreatedFiles } from "../decide/created-files.ts";
import type { Fields } from "../model/fields.ts";
import type { Asker } from "../model/question.ts";
import type { Environment } from "../os/places.ts";
import type { Bounds } from "../policy/document.ts";
import type { Policy } from "../policy/policy.ts";
import type { Freshness, Mask } from "../secrets/mask.ts";
import type { UndoStore } from "../undo/store.ts";
import type { Recorder } from "./recorder.ts";
import type { SessionCalls } from "./session-calls.ts";

/** What a session remembers of its calls. It outlasts a change of policy. */
export interface SessionState {
  readonly session: string;
  readonly created: CreatedFiles;
  readonly calls: SessionCalls;
  /** The sessions of the other agents narrowed from it, by agent, where those are kept only in memory. */
  readonly tenants: Map<string, SessionState>;
}

/** Who is calling, from where and under which policy, with the stores that their calls use. */
export interface Context extends SessionState {
  readonly policy: Policy;
  /** Why the policy on disk cannot be used, where it was broken after `policy` was read. */
  readonly policyMistake?: string;
  /** The bounds passed to each `narrow` call that led to this policy. */
  readonly narrowings?: readonly Bounds[];
  readonly cwd: string;
  readonly agent: string;
  /** The agents of the guards that this one was narrowed from. Freezing one of them freezes this one too. */
  readonly parents: readonly string[];
  /** What the application said of its user or tenant. Conditions know it as `context`. */
  readonly appContext: Fields | undefined;
  readonly env: Environment;
  readonly stateFolder: string;
  /** Whether commands run confined. `undefined` leaves that to what the machine supports. */
  readonly sandbox: boolean | undefined;
  readonly confirm: Asker | undefined;
  readonly confirmTimeout: number;
  readonly recorder: Recorder;
  readonly stops: Stops;
  /** The mask for the values that are known. */
  mask(freshness: Freshness): Mask;
  /** Opens the store on first use. */
  undo(): UndoStore;
  isClosed(): boolean;
}
