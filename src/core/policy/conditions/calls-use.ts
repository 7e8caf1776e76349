// Finds which earlier calls a condition looks at, so that nothing else is kept.
import { type CallsUse, KEPT_FIELDS } from "./facts.ts";
import { isName, type Loop, loopAt, type Node, nodesIn, operandsOf, textAt } from "./syntax.ts";

/** `above` holds the nodes around the name `calls`, the nearest first. */
export function callsUseAt(mention: Node, above: readonly Node[]): CallsUse {
  const loop = above[0] && loopAt(above[0]);
  return { tools: loop?.range === mention ? toolsSoughtBy(loop) : undefined, fields: fieldsReadOfList(mention, above) };
}

/** `all` passes over the calls that make one side of an `||` true, and the other loops those that make `&&` false. */
function toolsSoughtBy({ macro, variable, body }: Loop): Set<string> | undefined {
  const [test] = body;
  if (!test || (macro === "map" && body.length < 2)) return undefined;
  const tools = macro === "all" ? toolsUnless(test, variable) : toolsIf(test, variable);
  return tools && new Set(tools);
}

/** The only tools for which a test can be anything but false. */
function toolsIf(test: Node, variable: string): string[] | undefined {
  if (test.op === "&&") return firstOf(test, "&&", (operand) => toolsIf(operand, variable));
  if (test.op === "==") return toolComparedIn(test.args, variable);
  if (test.op === "||") return unionOf(test.args.map((side) => toolsIf(side, variable)));
  if (test.op !== "in" || !isToolOf(test.args[0], variable) || test.args[1].op !== "list") return undefined;
  return unionOf(test.args[1].args.map(namedBy));
}

/** The only tools for which a test can be anything but true. */
function toolsUnless(test: Node, variable: string): string[] | undefined {
  if (test.op === "||") return firstOf(test, "||", (operand) => toolsUnless(operand, variable));
  if (test.op === "!=") return toolComparedIn(test.args, variable);
  return test.op === "!_" ? toolsIf(test.args, variable) : undefined;
}

function firstOf(
  chain: Node,
  operator: "&&" | "||",
  toolsOf: (operand: Node) => string[] | undefined,
): string[] | undefined {
  return operandsOf(chain, operator).map(toolsOf).find(Boolean);
}

function unionOf(lists: readonly (string[] | undefined)[]): string[] | undefined {
  return lists.every((list) => list !== undefined) ? lists.flat() : undefined;
}

function namedBy(node: Node): string[] | undefined {
  const name = textAt(node);
  return name === undefined ? undefined : [name];
}

function toolComparedIn([left, right]: readonly [Node, Node], variable: string): string[] | undefined {
  if (isToolOf(left, variable)) return namedBy(right);
  return isToolOf(right, variable) ? namedBy(left) : undefined;
}

function isToolOf(node: Node, variable: string): boolean {
  return node.op === "." && node.args[1] === "tool" && isName(node.args[0], variable);
}

/** A list of calls that goes where this cannot follow may be read whole. */
function fieldsReadOfList(list: Node, [user, ...further]: readonly Node[]): readonly string[] {
  if (!user) return KEPT_FIELDS;
  if ((user.op === "call" || user.op === "rcall") && user.args[0] === "size") return [];
  if (user.op === "[]" && user.args[0] === list) return fieldsReadOfCall(further[0]);
  const loop = loopAt(user);
  if (loop?.range !== list) return KEPT_FIELDS;
  const inBody = loop.body
    .flatMap((part) => [...nodesIn(part)])
    .flatMap(([node, [parent]]) => (isName(node, loop.variable) ? fieldsReadOfCall(parent) : []));
  return loop.macro === "filter" ? [...inBody, ...fieldsReadOfList(user, further)] : inBody;
}

function fieldsReadOfCall(user: Node | undefined): readonly string[] {
  return user?.op === "." || user?.op === ".?" ? [user.args[1]] : KEPT_FIELDS;
}
