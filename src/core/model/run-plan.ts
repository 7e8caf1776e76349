import type { Word } from "./effect.ts";

/** A command that a `shell` rule or a person lets run outside the sandbox. */
export interface TrustedCommand {
  readonly words: readonly Word[];
  /** By a person's yes, which covers one run. */
  readonly isOnce: boolean;
  /** By `$STATUS` alone, so it must meet nothing that an agent can write. */
  readonly isStatusOnly: boolean;
  /** By a preset's rule, which means the user's own program of that name and not one in the project. */
  readonly isByPreset: boolean;
}

/** How a command runs. It is computed once, from the analysed effects, and all later steps read it. */
export interface RunPlan {
  /** `supervised`: a supervisor makes each change. `snapshot`: the command writes, after a snapshot for undo. */
  readonly mode: "supervised" | "snapshot" | "unconfined";
  /** Some of its processes may outlive the call, or the call may never end. */
  readonly lingers: boolean;
  /** The command may open connections, so it needs the proxy. */
  readonly network: boolean;
  readonly hasUnreadCode: boolean;
  readonly git: {
    readonly runs: boolean;
    /** It makes commits, which hooks check. */
    readonly runsHooks: boolean;
    /** It deletes branches, tags, stashes or worktrees. */
    readonly removesRefs: boolean;
  };
  readonly outside: readonly TrustedCommand[];
  /** The shell itself reads standard input, as a `while read` loop does. */
  readonly readsInput: boolean;
  /** The real paths that the command's text explicitly deletes, moves, or overwrites. */
  readonly deletes: readonly string[];
  readonly moves: readonly { readonly from: string; readonly to: string }[];
  readonly replaced: readonly string[];
}
