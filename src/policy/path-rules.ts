import type { Verdict } from "../model/decision.ts";
import { selfAndAbove } from "../model/paths.ts";
import { isGlob, literalRoot } from "./glob.ts";
import { PathIndex } from "./path-index.ts";
import { CREATED } from "./placeholders.ts";
import { givesRights, isExcepted, type Mark, marksOf, type Rule, type Ruling, rulingOf } from "./rule.ts";

/** The rules of one of `read`, `write` and `delete`. */
export class PathRules {
  readonly #index = new PathIndex<Mark>();
  /** The marks of each direction apart, so that looking for one kind below a folder never visits the other. */
  readonly #giving = new PathIndex<Mark>();
  readonly #taking = new PathIndex<Mark>();
  #isSplit = false;
  #rootsWithin: Map<string, Set<string>> | undefined;
  readonly #rules: readonly Rule[];
  readonly #forCreated: readonly Mark[];
  readonly #fold: (path: string) => string;

  constructor(rules: readonly Rule[], ignoreCase: boolean) {
    this.#rules = rules;
    this.#fold = ignoreCase ? (path) => path.normalize("NFC").toLowerCase() : (path) => path;
    this.#forCreated = rules.filter((rule) => rule.match === CREATED).map((rule) => ({ rule, isException: false }));
    this.#fill(() => this.#index);
  }

  get namesCreated(): boolean {
    return this.#forCreated.length > 0;
  }

  judge(path: string, isFolder: boolean | undefined, created: boolean, otherwise: Verdict): Ruling {
    const marks = this.#index.covering(this.#fold(path), isFolder);
    return rulingOf(created ? [...this.#forCreated, ...marks] : marks, otherwise);
  }

  /** Whether all below a folder gets the folder's own verdict. */
  isUniformBelow(path: string, otherwise: Verdict): boolean {
    if (!this.#isSplit) this.#fill((mark) => (givesRights(mark) ? this.#giving : this.#taking));
    this.#isSplit = true;
    const folder = this.#fold(path);
    const marks = this.#index.covering(folder, true);
    const { verdict } = rulingOf(marks, otherwise);
    const isLive = (mark: Mark): boolean => !isExcepted(mark.rule, marks);
    // Under a grant without exceptions, the exceptions of other grants take nothing away.
    const isGrantedWhole = marks.some(({ rule }) => rule.verdict === "allow" && rule.except.length === 0);
    const takesAway = (mark: Mark): boolean => isLive(mark) && !(isGrantedWhole && mark.isException);
    if (this.#taking.hasBelow(folder, takesAway)) return false;
    return verdict === "allow" || !this.#giving.hasBelow(folder, isLive);
  }

  /** The roots of `allow` rules at or below a path. A symlink there would carry those rules to its target. */
  grantedRootsWithin(path: string): string[] {
    this.#rootsWithin ??= this.#fileRoots();
    return [...(this.#rootsWithin.get(this.#fold(path)) ?? [])];
  }

  /** Each granted root, under itself and under every folder above it. */
  #fileRoots(): Map<string, Set<string>> {
    const within = new Map<string, Set<string>>();
    const grants = this.#rules.filter((rule) => rule.verdict === "allow");
    for (const root of grants.flatMap((rule) => rule.patterns.map(literalRoot))) {
      for (const folder of selfAndAbove(this.#fold(root)))
        within.set(folder, (within.get(folder) ?? new Set()).add(root));
    }
    return within;
  }

  #fill(indexFor: (mark: Mark) => PathIndex<Mark>): void {
    for (const [pattern, mark] of marksOf(this.#rules)) {
      const isNarrow = givesRights(mark) ? isGlob(pattern) : mark.rule.filesOnly;
      indexFor(mark).add(this.#fold(pattern), isNarrow ? "file" : "tree", mark);
    }
  }
}
