import type { CreatedFiles } from "../decide/created-files.ts";
import type { Asker } from "../model/question.ts";
import type { Environment } from "../os/places.ts";
import type { Bounds } from "../policy/document.ts";
import type { Policy } from "../policy/policy.ts";
import type { Freshness, Mask } from "../secrets/mask.ts";
import type { UndoStore } from "../undo/store.ts";
import type { Recorder } from "./recorder.ts";

/** Who is calling, from where and under which policy, with the stores that their calls use. */
export interface Context {
  readonly policy: Policy;
  /** The bounds passed to each `narrow` call that led to this policy. */
  readonly narrowings?: readonly Bounds[];
  readonly cwd: string;
  readonly agent: string;
  readonly session: string;
  readonly env: Environment;
  readonly stateFolder: string;
  /** Whether commands run confined. `undefined` leaves that to what the machine supports. */
  readonly sandbox: boolean | undefined;
  readonly confirm: Asker | undefined;
  readonly confirmTimeout: number;
  readonly recorder: Recorder;
  readonly created: CreatedFiles;
  /** The mask for the values that are known. */
  mask(freshness: Freshness): Mask;
  /** Opens the store on first use. */
  undo(): UndoStore;
  close(): Promise<void>;
}
