// Conditions are compared by their logic. An expression matters only by how it compares with the literals beside it,
// so a few values stand for all. Expressions are taken to be independent, which can add a case but never hides one.
import { childrenOf, type Node } from "../../../core/policy/conditions/syntax.ts";
import type { Rule } from "../../../core/policy/rule.ts";
import type { Outcomes } from "../../../core/policy/tool-rules.ts";
import type { Choose } from "./cases.ts";
import { FAILS, keyOf, type Literal, literalAt, type Term, termAt, textOf, treeOf } from "./terms.ts";

/** Stands for any value that is no number, and none of the literals. */
const OTHER = "\0other";

type Value = Literal | typeof FAILS;

const isConnective = ({ op }: Node): boolean => op === "&&" || op === "||" || op === "!_";
const leavesOf = (node: Node): Node[] => (isConnective(node) ? childrenOf(node).flatMap(leavesOf) : [node]);

/** The expressions that a tree's logic is about. */
export const subjectsOf = (node: Node): string[] => leavesOf(node).map((leaf) => keyOf(termAt(leaf).subject));

/** The conditions of some rules, over what is unknown about a call. */
export class Logic {
  readonly #trees = new Map<string, Node>();
  readonly #terms = new Map<Node, Term & { readonly key: string }>();
  readonly #subjects = new Map<string, { readonly text: string; readonly values: readonly Value[] }>();

  constructor(rules: readonly Rule[]) {
    for (const { when } of rules) if (when) this.#trees.set(when, treeOf(when));
    for (const leaf of [...this.#trees.values()].flatMap(leavesOf)) {
      const term = termAt(leaf);
      this.#terms.set(leaf, { ...term, key: keyOf(term.subject) });
    }
    const terms = [...this.#terms.values()];
    for (const { key, subject } of terms) {
      if (this.#subjects.has(key)) continue;
      const own = terms.filter((term) => term.key === key);
      this.#subjects.set(key, { text: textOf(subject), values: valuesFor(subject, own) });
    }
  }

  /** A grant applies if its condition is true, and a ban or question unless its condition is false. */
  outcomes(choose: Choose): Outcomes {
    return ({ when = "", verdict }) =>
      verdict === "allow" ? this.is(when, true, choose) : !this.is(when, false, choose);
  }

  /** A condition that fails is neither true nor false. */
  is(condition: string, wanted: boolean, choose: Choose): boolean {
    return this.#is(this.#trees.get(condition) as Node, wanted, choose);
  }

  /** One choice in words, such as "input.amount is 101". */
  describe(subject: string, value: unknown): string {
    const shown = value === OTHER ? "something else" : JSON.stringify(value);
    return `${this.#subjects.get(subject)?.text} ${value === FAILS ? "fails" : `is ${shown}`}`;
  }

  #is(node: Node, wanted: boolean, choose: Choose): boolean {
    if (node.op === "!_") return this.#is(node.args, !wanted, choose);
    if (node.op === "&&" || node.op === "||") {
      const agrees = (side: Node): boolean => this.#is(side, wanted, choose);
      return (node.op === "&&") === wanted ? node.args.every(agrees) : node.args.some(agrees);
    }
    const { key, truthFor } = this.#terms.get(node) as Term & { key: string };
    const value = choose(key, this.#subjects.get(key)?.values ?? []);
    return value !== FAILS && truthFor(value) === wanted;
  }
}

/** Each literal, a number in each stretch between and beyond them, and the ways of being none of those. */
function valuesFor(subject: Node, terms: readonly Term[]): Value[] {
  const own = literalAt(subject);
  if (own !== undefined) return [own];
  const literals = [...new Set(terms.flatMap((term) => term.literals))];
  const numbers = literals.filter((each) => typeof each === "number").sort((a, b) => a - b);
  const above = numbers.map((number, index) => {
    const next = numbers[index + 1] ?? Infinity;
    return number + 1 < next ? number + 1 : (number + next) / 2;
  });
  const below = numbers.slice(0, 1).map((least) => least - 1);
  const values = [...literals, ...above, ...below];
  const isCount = (subject.op === "call" || subject.op === "rcall") && subject.args[0] === "size";
  if (isCount && numbers.every(Number.isInteger))
    return [...new Set([...values, 0].filter((value) => Number.isInteger(value) && Number(value) >= 0)), FAILS];
  // As a test by itself, any other value fails.
  const isOnlyTested = terms.every(({ truthFor }) => truthFor(OTHER) === FAILS);
  return [...values, ...(isOnlyTested ? [] : [OTHER]), FAILS];
}
