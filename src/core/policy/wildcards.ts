import { fileUnder } from "../model/lists.ts";

interface Wildcard<T> {
  readonly pattern: string;
  readonly value: T;
  matcher?: RegExp;
}

/** Patterns for one name, indexed by literal prefix or suffix so that a name is tested only against likely ones. */
export class Wildcards<T> {
  readonly byPattern = new Map<string, T>();
  /** By the length of the literal part, which is negative for a suffix. */
  readonly #byAffix = new Map<number, Map<string, Wildcard<T>[]>>();
  readonly #compile: (pattern: string) => RegExp;

  constructor(compile: (pattern: string) => RegExp) {
    this.#compile = compile;
  }

  /** The value stored under a pattern. On first use, `fresh` is stored and returned. */
  at(pattern: string, fresh: T): T {
    const known = this.byPattern.get(pattern);
    if (known) return known;
    const plainParts = pattern.split(/[*?[\]\\]/);
    const [start = "", end = ""] = [plainParts[0], plainParts.at(-1)];
    const [length, affix] = start.length >= end.length ? [start.length, start] : [-end.length, end];
    const affixes = this.#byAffix.get(length) ?? new Map<string, Wildcard<T>[]>();
    this.#byAffix.set(length, affixes);
    fileUnder(affixes, affix, { pattern, value: fresh });
    this.byPattern.set(pattern, fresh);
    return fresh;
  }

  forEachMatch(name: string, visit: (value: T) => void): void {
    for (const [length, affixes] of this.#byAffix) {
      const likely = affixes.get(length < 0 ? name.slice(length) : name.slice(0, length));
      if (!likely) continue;
      for (const wildcard of likely) {
        wildcard.matcher ??= this.#compile(wildcard.pattern);
        if (wildcard.matcher.test(name)) visit(wildcard.value);
      }
    }
  }
}
