// Finds input that a tool could read differently from a condition. Go's and .NET's JSON readers ignore the case of
// keys, and Python's MCP servers parse text where they expect an object.
import { foldCase } from "../../model/text.ts";
import { boundAt, childrenOf, loopAt, type Node, textAt } from "./syntax.ts";

/** The keys of a value that a condition reads, each with those that it reads below it. Lists are looked through. */
export type FieldTree = Map<string, FieldTree>;

export function fieldsReadBy(root: Node, variable: "input" | "calls"): FieldTree {
  const tree: FieldTree = new Map();
  /** Gives the place in the variable that a node stands for, if it does. */
  const visit = (node: Node, places: ReadonlyMap<string, FieldTree | undefined>): FieldTree | undefined => {
    if (node.op === "id") return places.get(node.args);
    const loop = loopAt(node);
    const [name, value, body] = loop
      ? [loop.variable, loop.range, loop.body]
      : [boundAt(node), childrenOf(node)[2], childrenOf(node).slice(3)];
    if (name && value) {
      const place = visit(value, places);
      for (const part of body) visit(part, new Map(places).set(name, place));
      return loop?.macro === "filter" ? place : undefined;
    }
    const [first, second] = childrenOf(node).map((child) => visit(child, places));
    if (node.op === "." || node.op === ".?") return below(first, node.args[1]);
    if (node.op === "[]" || node.op === "[?]") return below(first, textAt(node.args[1]));
    if (node.op === "in") below(second, textAt(node.args[0]));
    return node.op === "rcall" && node.args[0] === "orValue" ? first : undefined;
  };
  visit(root, new Map([[variable, tree]]));
  return tree;
}

function below(place: FieldTree | undefined, key: string | undefined): FieldTree | undefined {
  if (!place || key === undefined) return place;
  return place.get(key) ?? place.set(key, new Map()).get(key);
}

/** What hides one of `fields` in a value, with the remedy. */
export function disguiseIn(value: unknown, fields: FieldTree): string | undefined {
  if (fields.size === 0) return undefined;
  if (typeof value === "string" && /^\s*(\[\s*)?\{/.test(value))
    return `The input has JSON as text where a condition reads "${fields.keys().next().value}". Send the object itself.`;
  if (!(value instanceof Map || Array.isArray(value))) return undefined;
  for (const [key, item] of value.entries()) {
    const deeper = typeof key === "string" ? fields.get(key) : fields;
    const disguise = deeper ? disguiseIn(item, deeper) : otherCaseOf(key, fields);
    if (disguise) return disguise;
  }
  return undefined;
}

function otherCaseOf(key: string, fields: FieldTree): string | undefined {
  for (const read of fields.keys())
    if (read.length === key.length && foldCase(read) === foldCase(key))
      return `The input has "${key}" where a condition reads "${read}". Spell it that way.`;
  return undefined;
}
