import { machineFor } from "../config/machine.ts";
import { CreatedFiles } from "../decide/created-files.ts";
import { Policy } from "../policy/policy.ts";
import { UndoStore } from "../undo/store.ts";
import type { Order } from "./protocol.ts";

/** The state that the commands under one policy share. */
export interface Project {
  readonly policy: Policy;
  readonly undo: UndoStore;
  readonly created: CreatedFiles;
  /** The objects of large files that have been copied, by path, so that none is copied twice. */
  readonly copies: Map<string, { readonly object: string | undefined; readonly state: string; isNew: boolean }>;
}

/** The session resends the policy whenever it differs from the last one sent. */
export class Projects {
  #last: Project | undefined;

  of({ policy: portable, env, stateFolder, createdFile }: Order): Project {
    if (!portable) return this.#last as Project;
    const policy = Policy.fromPortable(portable, machineFor(portable.project, env));
    this.#last = {
      policy,
      undo: new UndoStore(stateFolder, policy),
      created: new CreatedFiles(createdFile),
      copies: this.#last?.copies ?? new Map(),
    };
    return this.#last;
  }
}
