import type { DecidedEffect } from "./decision.ts";

/** A queued call or a held call, waiting for a person under an id. */
export interface OpenQuestion {
  readonly id: string;
  readonly time: number;
  readonly expires: number;
  readonly agent: string;
  readonly session: string;
  readonly project: string;
  readonly cwd: string;
  /** The effects that were not allowed. */
  readonly effects: readonly DecidedEffect[];
  readonly reason: string;
}
