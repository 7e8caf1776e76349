import type { Gate, Grant } from "../model/gate.ts";
import type { Policy } from "../policy/policy.ts";
import type { Environment } from "../system/places.ts";
import type { UndoStore } from "../undo/store.ts";

/** What staging needs of the pipeline. */
export interface StagePipeline extends Gate {
  readonly policy: Policy;
  readonly undo: UndoStore;
  readonly stateFolder: string;
  readonly env: Environment;
  readonly agent: string;
  readonly session: string;
  /** Plain data from which the same pipeline can be opened again. */
  readonly origin: unknown;
}

/** What is known of the command whose changes are judged. Plain data, so that a held stage can be stored. */
export interface RunFacts {
  /** The id of the command's record, under which undo keeps the old versions. */
  readonly callId: string;
  readonly summary: string;
  /** What a person approved before the run. */
  readonly grants: readonly Grant[];
  /** The moves and copies that were read in the command's text. */
  readonly transfers: readonly { readonly from: string; readonly target: string }[];
  /** Real paths that the command saw as absent. */
  readonly hidden: readonly string[];
  /** Real paths that the command's text replaces outright, as with `>`. */
  readonly replaced: readonly string[];
  /** Real paths whose staged form is the sandbox's own work. */
  readonly ignore: readonly string[];
}
