import { messageOf } from "../model/errors.ts";
import type { Context } from "./context.ts";

const LOOK_EVERY_MS = 250;

/** A context that may be replaced, as when its policy changes. */
export interface LiveContext {
  readonly current: Context;
  /** Brings `current` up to date, unless that was done within `freshMs`. Gives a promise only if it has to load. */
  refresh(freshMs: number): Promise<void> | undefined;
}

export function fixedContext(current: Context): LiveContext {
  return { current, refresh: () => undefined };
}

/** A context that is made from another, and made again whenever that one is replaced. */
export function derivedContext(base: LiveContext, derive: (context: Context) => Context): LiveContext {
  let from = base.current;
  let derived = derive(from);
  return {
    get current() {
      if (from !== base.current) [derived, from] = [derive(base.current), base.current];
      return derived;
    },
    refresh: (freshMs) => base.refresh(freshMs),
  };
}

/** A context whose policy is the one on disk. While that has a mistake, every call is refused. */
export class FollowingContext implements LiveContext {
  current: Context;
  readonly #reload: () => Promise<Context>;
  #loading: Promise<void> | undefined;
  #looked = performance.now();

  constructor(first: Context, reload: () => Promise<Context>) {
    this.current = first;
    this.#reload = reload;
    keepFresh(new WeakRef(this));
  }

  refresh(freshMs: number): Promise<void> | undefined {
    const now = performance.now();
    if (this.#loading || now - this.#looked < freshMs || this.current.isClosed()) return this.#loading;
    this.#looked = now;
    try {
      if (this.current.policyMistake === undefined && this.current.policy.isCurrent()) return undefined;
    } catch {
      // Loading says what is wrong.
    }
    this.#loading = this.#load();
    return this.#loading;
  }

  async #load(): Promise<void> {
    const refusing = (error: unknown): Context => ({ ...this.current, policyMistake: messageOf(error) });
    this.current = await this.#reload().catch(refusing);
    this.#loading = undefined;
  }
}

/** For `check`, which cannot wait for a load. The weak reference lets go of a guard that nobody closed. */
function keepFresh(following: WeakRef<FollowingContext>): void {
  const timer = setInterval(() => {
    const live = following.deref();
    if (!live || live.current.isClosed()) clearInterval(timer);
    else void live.refresh(LOOK_EVERY_MS / 2);
  }, LOOK_EVERY_MS).unref();
}
