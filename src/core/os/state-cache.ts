const MOST_CACHED = 2000;

/** Keeps one answer a key, for as long as its state stays the same. An `undefined` state is never the same. */
export class StateCache<T> {
  readonly #known = new Map<string, { readonly state: string | undefined; readonly answer: T }>();

  has(key: string, state: string | undefined): boolean {
    return state !== undefined && this.#known.get(key)?.state === state;
  }

  /** Take `state` before the call, so that a change during `compute` shows the next time. */
  get(key: string, state: string | undefined, compute: () => T, mayKeep?: (answer: T) => boolean): T {
    if (this.has(key, state)) return this.#known.get(key)?.answer as T;
    const answer = compute();
    if (this.#known.size >= MOST_CACHED) this.#known.clear();
    this.#known.set(key, { state: mayKeep?.(answer) === false ? undefined : state, answer });
    return answer;
  }
}
