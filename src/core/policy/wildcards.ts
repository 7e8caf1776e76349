import { fileUnder } from "../model/lists.ts";
import { literalSource, longestPlainPart } from "./glob.ts";

/** Past this many, a search for each pattern's plain part would cost more than it saves. */
const MOST_SIFTED = 500;

interface Wildcard<T> {
  readonly pattern: string;
  readonly value: T;
  matcher?: RegExp;
}

/** The patterns whose literal part has one length, which is negative for a suffix. */
interface Affixes<T> {
  readonly length: number;
  readonly byText: Map<string, Wildcard<T>[]>;
  /** A bit for the outermost character of each. It rules most names out before a part is cut from them. */
  edges: number;
}

function edgeBit(text: string, length: number): number {
  return length === 0 ? 1 : 1 << (text.charCodeAt(length < 0 ? text.length - 1 : 0) & 31);
}

/** Patterns for one name, indexed by literal prefix or suffix so that a name is tested only against likely ones. */
export class Wildcards<T> {
  readonly byPattern = new Map<string, T>();
  readonly #affixes: Affixes<T>[] = [];
  readonly #compile: (pattern: string) => RegExp;
  #sieve: RegExp | undefined;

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
    const affixes = this.#affixes.find((each) => each.length === length) ?? { length, byText: new Map(), edges: 0 };
    if (affixes.edges === 0) this.#affixes.push(affixes);
    affixes.edges |= edgeBit(affix, length);
    fileUnder(affixes.byText, affix, { pattern, value: fresh });
    this.byPattern.set(pattern, fresh);
    this.#sieve = undefined;
    return fresh;
  }

  /** False only where no pattern matches. It is several times as fast as `forEachMatch`. */
  mayMatch(name: string): boolean {
    if (!this.#sieve) {
      const parts = [...new Set([...this.byPattern.keys()].map(longestPlainPart))];
      this.#sieve = new RegExp(parts.length > MOST_SIFTED ? "" : parts.map(literalSource).join("|"));
    }
    return this.#sieve.test(name);
  }

  forEachMatch(name: string, visit: (value: T) => void): void {
    for (const { length, byText, edges } of this.#affixes) {
      if ((edges & edgeBit(name, length)) === 0) continue;
      const likely = byText.get(length < 0 ? name.slice(length) : name.slice(0, length));
      if (!likely) continue;
      for (const wildcard of likely) {
        wildcard.matcher ??= this.#compile(wildcard.pattern);
        if (wildcard.matcher.test(name)) visit(wildcard.value);
      }
    }
  }
}
