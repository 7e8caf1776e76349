import { celValue } from "./values.ts";

export const KEPT_FIELDS = ["input", "result"] as const;
export type KeptField = (typeof KEPT_FIELDS)[number];

/** What one mention of `calls` can tell about. */
export interface CallsUse {
  /** Calls of other tools cannot change its value. Without it, any call can. */
  readonly tools?: ReadonlySet<string> | undefined;
  /** The fields that it reads, as they were written. */
  readonly fields: readonly string[];
}

export interface EarlierCalls {
  /** The calls that a use can tell about, as a condition sees them. Throws if any of that was not kept. */
  select(use: CallsUse): readonly unknown[];
}

/** What the conditions on one call are about. */
export class Facts {
  readonly calls: EarlierCalls;
  readonly #input: unknown;
  readonly #context: unknown;
  #values: { readonly input: unknown; readonly context: unknown } | undefined;

  constructor(input: unknown, context: unknown, calls: EarlierCalls) {
    this.#input = input;
    this.#context = context;
    this.calls = calls;
  }

  get values(): { readonly input: unknown; readonly context: unknown } {
    this.#values ??= { input: celValue(this.#input ?? {}), context: celValue(this.#context ?? {}) };
    return this.#values;
  }
}

export const NO_FACTS: Facts = new Facts({}, {}, { select: () => [] });
