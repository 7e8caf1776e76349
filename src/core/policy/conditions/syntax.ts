import type { ASTNode } from "@marcbachmann/cel-js";

export type Node = ASTNode;

/** The macros that run their arguments once for each item of a list. */
const LOOPS = ["all", "exists", "exists_one", "filter", "map"];

export interface Loop {
  readonly macro: string;
  readonly range: Node;
  readonly variable: string;
  readonly body: readonly Node[];
}

export function loopAt(node: Node): Loop | undefined {
  if (node.op !== "rcall") return undefined;
  const [macro, range, [variable, ...body]] = node.args;
  return LOOPS.includes(macro) && variable?.op === "id" ? { macro, range, variable: variable.args, body } : undefined;
}

/** The name that `cel.bind(name, value, body)` gives. */
export function boundAt(node: Node): string | undefined {
  const name = node.op === "rcall" && node.args[0] === "bind" ? node.args[2][0] : undefined;
  return name?.op === "id" ? name.args : undefined;
}

export function childrenOf(node: Node): readonly Node[] {
  switch (node.op) {
    case "value":
    case "id":
      return [];
    case ".":
    case ".?":
      return [node.args[0]];
    case "!_":
    case "-_":
      return [node.args];
    case "call":
      return node.args[1];
    case "rcall":
      return [node.args[1], ...node.args[2]];
    case "map":
      return node.args.flat();
    default:
      return node.args;
  }
}

/** Each node of a tree, with the nodes above it, the nearest first. */
export function* nodesIn(node: Node, above: readonly Node[] = []): Generator<[node: Node, above: readonly Node[]]> {
  yield [node, above];
  for (const child of childrenOf(node)) yield* nodesIn(child, [node, ...above]);
}

/** The operands of a chain such as `a && b && c`. */
export function operandsOf(node: Node, operator: "&&" | "||"): Node[] {
  return node.op === operator ? node.args.flatMap((side) => operandsOf(side, operator)) : [node];
}

export function isName(node: Node | undefined, name: string): boolean {
  return node?.op === "id" && node.args === name;
}

export function textAt(node: Node | undefined): string | undefined {
  return node?.op === "value" && typeof node.args === "string" ? node.args : undefined;
}

/** The source of a node, given that of its children. The brackets spare it any thought of precedence. */
export function sourceOf(node: Node, children: readonly string[]): string {
  const [first, second, third] = children;
  switch (node.op) {
    case "value":
      return `(${node.input.slice(node.start, node.end)})`;
    case "id":
      return node.args;
    case ".":
    case ".?":
      return `${first}${node.op}${node.args[1]}`;
    case "[]":
    case "[?]":
      return `${first}${node.op.slice(0, -1)}${second}]`;
    case "!_":
    case "-_":
      return `(${node.op[0]}${first})`;
    case "call":
      return `${node.args[0]}(${children.join(", ")})`;
    case "rcall":
      return `${first}.${node.args[0]}(${children.slice(1).join(", ")})`;
    case "list":
      return `[${children.join(", ")}]`;
    case "map":
      return `{${node.args.map((_, entry) => `${children[2 * entry]}: ${children[2 * entry + 1]}`).join(", ")}}`;
    case "?:":
      return `(${first} ? ${second} : ${third})`;
    default:
      return `(${first} ${node.op} ${second})`;
  }
}
