import { unlessThrown } from "../../model/errors.ts";
import { removeTreeLaterUnchecked } from "../../os/entries.ts";
import type { Spare } from "./spare.ts";

const MOST_SPARES = 4;
const MOST_KINDS = 64;

export interface NextSpare {
  readonly kind: string;
  make(): Spare;
}

/** A session's spare sandboxes: one for each kind of command that it has run more than once. */
export class Spares {
  readonly #waiting = new Map<string, Spare>();
  readonly #seen = new Set<string>();
  readonly #ending = new Set<Promise<void>>();
  #openCalls = 0;
  #isClosed = false;

  /**
   * Begins a call, and gives the spare for its `kind`, which is then the caller's to start or discard. It first waits
   * for any that is starting, whose system calls the supervisor would take for this command's.
   */
  async take(kind: string | undefined): Promise<Spare | undefined> {
    this.#openCalls++;
    await Promise.all([...this.#waiting.values()].map(({ ready }) => ready));
    if (kind === undefined) return undefined;
    const spare = this.#waiting.get(kind);
    this.#waiting.delete(kind);
    return spare;
  }

  /** Ends a call. If no other is open, a spare is made for the next one of its kind. */
  restock(wanted?: NextSpare): void {
    this.#openCalls--;
    if (!wanted || this.#isClosed) return;
    const { kind, make } = wanted;
    if (!this.#seen.has(kind)) {
      if (this.#seen.size >= MOST_KINDS) this.#seen.clear();
      this.#seen.add(kind);
    } else if (this.#openCalls === 0 && !this.#waiting.has(kind)) {
      // Whatever keeps it from being made shows when the next command makes its own.
      unlessThrown(() => this.#waiting.set(kind, make()));
      for (const oldest of [...this.#waiting.keys()].slice(0, -MOST_SPARES)) this.#drop(oldest);
    }
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    for (const kind of this.#waiting.keys()) this.#drop(kind);
    await Promise.all(this.#ending);
  }

  #drop(kind: string): void {
    const spare = this.#waiting.get(kind) as Spare;
    this.#waiting.delete(kind);
    const ending: Promise<void> = spare
      .discard()
      .then(() => removeTreeLaterUnchecked(spare.folder))
      .catch(() => {})
      .finally(() => this.#ending.delete(ending));
    this.#ending.add(ending);
  }
}
