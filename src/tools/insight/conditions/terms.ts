import { cel, languages } from "../../../core/policy/conditions/language.ts";
import { childrenOf, type Node, operandsOf, sourceOf } from "../../../core/policy/conditions/syntax.ts";

export type Literal = number | string | boolean | null;

/** Stands for an expression that cannot be evaluated. */
export const FAILS: unique symbol = Symbol("fails");
export type Truth = boolean | typeof FAILS;

/** The smallest part of a condition's logic: one expression, compared with what the policy spells out. */
export interface Term {
  readonly subject: Node;
  readonly literals: readonly Literal[];
  truthFor(value: Literal): Truth;
}

const ORDERS: Readonly<Record<string, (left: number, right: number) => boolean>> = {
  "<": (left, right) => left < right,
  "<=": (left, right) => left <= right,
  ">": (left, right) => left > right,
  ">=": (left, right) => left >= right,
};

export const treeOf = (condition: string): Node => languages().written.parse(condition).ast;

/** The operands of a condition's outermost `&&`. */
export const partsOf = (condition: string): Node[] => operandsOf(treeOf(condition), "&&");

export const textOf = (node: Node): string => cel().serialize(node);

/** The same for two expressions that differ only in spaces, comments, brackets and quotes. */
export function keyOf(node: Node): string {
  if (node.op === "value") return `${typeof node.args}${JSON.stringify(String(node.args))}`;
  return sourceOf(node, childrenOf(node).map(keyOf));
}

export function termAt(node: Node): Term {
  const asTest = (value: Literal): Truth => (typeof value === "boolean" ? value : FAILS);
  return comparisonAt(node) ?? { subject: node, literals: [true, false], truthFor: asTest };
}

function comparisonAt(node: Node): Term | undefined {
  const [left, right] = childrenOf(node);
  if (!left || !right) return undefined;
  if (node.op === "in" && right.op === "list") {
    const literals = right.args.map(literalAt);
    if (!literals.every((each) => each !== undefined)) return undefined;
    return { subject: left, literals, truthFor: (value) => literals.includes(value) };
  }
  const isFlipped = literalAt(right) === undefined;
  const [subject, literal] = isFlipped ? [right, literalAt(left)] : [left, literalAt(right)];
  if (literal === undefined) return undefined;
  if (node.op === "==" || node.op === "!=")
    return { subject, literals: [literal], truthFor: (value) => (value === literal) === (node.op === "==") };
  const order = ORDERS[node.op];
  if (!order || typeof literal !== "number") return undefined;
  const ordered = (value: number): boolean => (isFlipped ? order(literal, value) : order(value, literal));
  return { subject, literals: [literal], truthFor: (value) => (typeof value === "number" ? ordered(value) : FAILS) };
}

export function literalAt(node: Node): Literal | undefined {
  if (node.op === "-_") {
    const number = literalAt(node.args);
    return typeof number === "number" ? -number : undefined;
  }
  if (node.op !== "value" || (typeof node.args === "object" && node.args !== null)) return undefined;
  if (typeof node.args !== "bigint") return node.args;
  return Number.isSafeInteger(Number(node.args)) ? Number(node.args) : undefined;
}
