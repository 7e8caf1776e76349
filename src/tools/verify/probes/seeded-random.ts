import { createHash } from "node:crypto";

/** Random choices that depend on the seed alone. */
export class SeededRandom {
  readonly #seed: number;
  #draws = 0;

  constructor(seed: number) {
    this.#seed = seed;
  }

  below(limit: number): number {
    return (
      createHash("sha256")
        .update(`${this.#seed}:${this.#draws++}`)
        .digest()
        .readUInt32BE() % limit
    );
  }

  pick<T>(items: readonly T[]): T {
    return items[this.below(items.length)] as T;
  }

  /** All the items, or where there are too many, `count` of them at even steps. */
  sample<T>(items: readonly T[], count: number): T[] {
    if (items.length <= count) return [...items];
    const stride = items.length / count;
    const start = this.below(Math.floor(stride));
    return Array.from({ length: count }, (_, index) => items[start + Math.floor(index * stride)] as T);
  }
}
