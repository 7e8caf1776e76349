import type { Verdict } from "../model/decision.ts";
import { selfAndAbove } from "../model/paths.ts";
import { escapeGlob, isGlob, literalRoot } from "./glob.ts";
import { PathIndex } from "./path-index.ts";
import { CREATED, type EntryKind, IGNORED, TEMP } from "./placeholders.ts";
import { givesRights, isExcepted, type Mark, type Rule, type Ruling, rulingOf } from "./rule.ts";

/** A hook makes about this many look-ups, and a linear scan for each costs less than building the index. */
const SIFTED_LOOK_UPS = 6;

/** False where the path lacks a plain piece of the pattern's last name. */
function mayCover(pattern: string, path: string): boolean {
  const last = pattern.slice(pattern.lastIndexOf("/") + 1);
  return /[[\\]/.test(last) || last.split(/[*?]/).every((piece) => path.includes(piece));
}

/** The rules of one of `read`, `write` and `delete`. */
export class PathRules {
  #index: PathIndex<Mark> | undefined;
  #lookUps = 0;
  /** Granting and restricting marks are indexed apart, so a search for one kind never visits the other. */
  #giving: PathIndex<Mark> | undefined;
  #taking: PathIndex<Mark> | undefined;
  #rootsWithin: Map<string, Set<string>> | undefined;
  readonly #rules: readonly Rule[];
  readonly #byKind: readonly Mark[];
  readonly #fold: (path: string) => string;

  constructor(rules: readonly Rule[], ignoreCase: boolean) {
    this.#rules = rules;
    this.#fold = ignoreCase ? (path) => path.normalize("NFC").toLowerCase() : (path) => path;
    this.#byKind = rules
      .filter(({ match }) => match === CREATED || match === IGNORED)
      .map((rule) => ({ rule, isException: false }));
  }

  names(kind: EntryKind): boolean {
    return this.#byKind.some(({ rule }) => rule.match === kind);
  }

  judge(path: string, isFolder: boolean | undefined, kind: EntryKind | undefined, otherwise: Verdict): Ruling {
    const marks = this.#covering(this.#fold(path), isFolder).filter(({ rule }) => !this.#spares(rule, path));
    return rulingOf(kind ? [...this.#byKind.filter(({ rule }) => rule.match === kind), ...marks] : marks, otherwise);
  }

  /** The ruling on a file by the rules that are not presumed. */
  judgeUnpresumed(path: string, otherwise: Verdict): Ruling {
    const marks = this.#covering(this.#fold(path), false).filter(({ rule }) => !rule.presumed);
    return rulingOf(marks, otherwise);
  }

  /** Whether everything below a folder gets the folder's own verdict. */
  isUniformBelow(path: string, otherwise: Verdict): boolean {
    const folder = this.#fold(path);
    // It needs the exceptions of the rules that only match below the folder, too.
    const marks = this.#whole().covering(folder, true);
    const { verdict } = rulingOf(marks, otherwise);
    const isLive = (mark: Mark): boolean => !isExcepted(mark.rule, marks);
    // Under a grant without exceptions, the exceptions of other grants take nothing away.
    const isGrantedWhole = marks.some(({ rule }) => rule.verdict === "allow" && rule.except.length === 0);
    const isSought = ({ rule }: Mark): boolean =>
      rule.unsoughtIn === undefined ||
      !`${folder}/`.includes(`/${rule.unsoughtIn}/`) ||
      `${folder}/`.includes("/.git/");
    const takesAway = (mark: Mark): boolean => isLive(mark) && isSought(mark) && !(isGrantedWhole && mark.isException);
    this.#taking ??= this.#indexOf((_pattern, mark) => !givesRights(mark));
    if (this.#taking.hasBelow(folder, takesAway)) return false;
    if (verdict === "allow") return true;
    return !this.#givingIndex().hasBelow(folder, isLive);
  }

  /** Tells the names in a folder that a rule may match. All its other files get one and the same ruling. */
  singlesOutIn(folder: string): (name: string) => boolean {
    const singlesOut = this.#whole().singlesOutIn(this.#fold(folder));
    return (name) => singlesOut(this.#fold(name));
  }

  /** Whether an `allow` rule covers a folder, or can match something below it. */
  grantsWithin(path: string): boolean {
    const folder = this.#fold(path);
    const isGrant = ({ rule }: Mark): boolean => rule.verdict === "allow";
    return this.#whole().covering(folder, true).some(isGrant) || this.#givingIndex().hasBelow(folder, isGrant);
  }

  /** The roots of `allow` rules at or below a path. A symlink there would extend those rules to its target. */
  grantedRootsWithin(path: string): string[] {
    this.#rootsWithin ??= this.#fileRoots();
    return [...(this.#rootsWithin.get(this.#fold(path)) ?? [])];
  }

  /** Permission to delete inside the temp folders does not cover the folders themselves, which others rely on. */
  #spares({ op, verdict, match, patterns }: Rule, path: string): boolean {
    if (match !== TEMP || op !== "delete" || verdict !== "allow") return false;
    return patterns.map(this.#fold).includes(this.#fold(escapeGlob(path)));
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

  #covering(path: string, isFolder: boolean | undefined): Mark[] {
    const isIndexed = this.#index !== undefined || this.#lookUps++ >= SIFTED_LOOK_UPS;
    const index = isIndexed ? this.#whole() : this.#indexOf((pattern) => mayCover(pattern, path), true);
    return index.covering(path, isFolder);
  }

  #givingIndex(): PathIndex<Mark> {
    this.#giving ??= this.#indexOf((_pattern, mark) => givesRights(mark));
    return this.#giving;
  }

  #whole(): PathIndex<Mark> {
    this.#index ??= this.#indexOf(() => true);
    return this.#index;
  }

  /** An index that `isForOnePath` leaves out the exceptions of the rules that cannot cover it. */
  #indexOf(isWanted: (pattern: string, mark: Mark) => boolean, isForOnePath = false): PathIndex<Mark> {
    const index = new PathIndex<Mark>();
    for (const rule of this.#rules) {
      const add = (patterns: readonly string[], mark: Mark): boolean => {
        let hasAdded = false;
        for (const pattern of patterns) {
          const folded = this.#fold(pattern);
          if (!isWanted(folded, mark)) continue;
          const isNarrow = givesRights(mark) ? isGlob(pattern) : rule.filesOnly;
          index.add(folded, isNarrow ? "file" : "tree", mark);
          hasAdded = true;
        }
        return hasAdded;
      };
      const mayApply = add(rule.patterns, { rule, isException: false }) || rule.patterns.length === 0;
      if (mayApply || !isForOnePath) add(rule.except, { rule, isException: true });
    }
    return index;
  }
}
