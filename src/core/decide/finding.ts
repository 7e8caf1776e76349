import type { DecidedEffect } from "../model/decision.ts";
import type { Effect } from "../model/effect.ts";
import type { Ruling } from "../policy/rule.ts";

/** A ruling on one resolved part of an effect. */
export interface Finding {
  readonly op: DecidedEffect["op"];
  readonly target: string;
  /** The method and path, where the ruling is on them. */
  readonly request?: string;
  readonly ruling: Ruling;
  readonly cause: Effect;
  /** The cause of the verdict, if that is neither a rule nor `otherwise`. */
  readonly basis?: string;
  readonly isFolder?: boolean;
  /** The finding stands for all that the effect reaches below `target`. */
  readonly isTree?: boolean;
  /** The command runs outside the sandbox. */
  readonly outside?: boolean;
}
