import type { Verdict } from "../../../core/model/decision.ts";
import type { Operation } from "../../../core/model/operation.ts";

export interface Difference {
  readonly direction: "wider" | "narrower";
  /** An operation, or the key of a setting. */
  readonly subject: string;
  /** The cause, in a sentence without its full stop. */
  readonly what: string;
  /** The parts of a tool's conditions that only the old policy has, and those that only the new one has. */
  readonly conditions?: { readonly removed: readonly string[]; readonly added: readonly string[] };
  /** Present for rules. Both verdicts come from the policies themselves. */
  readonly example?: {
    readonly op: Operation;
    readonly target: string;
    readonly when?: string | undefined;
    readonly before: Verdict;
    readonly after: Verdict;
  };
}
