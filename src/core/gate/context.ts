import type { CreatedFiles } from "../decide/created-files.ts";
import type { Asker } from "../model/question.ts";
import type { Environment } from "../os/places.ts";
import type { Bounds } from "../policy/document.ts";
import type { Policy } from "../policy/policy.ts";
import type { UndoStore } from "../undo/store.ts";
import type { Recorder } from "./recorder.ts";

/** Who is calling, from where and under which policy, with the stores that their calls use. */
export interface Context {
  readonly policy: Policy;
  /** What `narrow` was given on the way to this policy. */
  readonly narrowings?: readonly Bounds[];
  readonly cwd: string;
  readonly agent: string;
  readonly session: string;
  readonly env: Environment;
  readonly stateFolder: string;
  /** Whether commands run confined, where it is not left to the machine. */
  readonly sandbox: boolean | undefined;
  readonly confirm: Asker | undefined;
  readonly confirmTimeout: number;
  readonly recorder: Recorder;
  readonly created: CreatedFiles;
  /** Opens the store on first use. */
  undo(): UndoStore;
  close(): Promise<void>;
}
