const LARGEST = 5000;

export interface Counted<T> {
  /** The first that was added under its key. */
  readonly value: T;
  count: number;
}

/** Counts by key, in bounded memory. */
export class Tally<T> {
  readonly #entries = new Map<string, Counted<T>>();

  /** Gives the value that is kept for the key. Once the tally is full, a new key is not kept. */
  add(key: string, value: T, count = 1): T | undefined {
    const known = this.#entries.get(key);
    if (known) known.count += count;
    else if (this.#entries.size < LARGEST) this.#entries.set(key, { value, count });

    return this.#entries.get(key)?.value;
  }

  has(key: string): boolean {
    return this.#entries.has(key);
  }

  /** The most frequent first. */
  ranked(): Counted<T>[] {
    return [...this.#entries].sort(([a, x], [b, y]) => y.count - x.count || (a < b ? -1 : 1)).map(([, each]) => each);
  }
}
