// Finds the names in a tool's mapping that are none of its arguments. The one that was meant would go undecided.
import { distance } from "fastest-levenshtein";
import { fieldsOf, isFields } from "../model/fields.ts";
import { foldCase } from "../model/text.ts";

export interface Lacked {
  /** As the mapping has it, such as `output.pth`. */
  readonly name: string;
  /** What the schema has where the name goes astray. */
  readonly known: readonly string[];
}

/** The names that a JSON Schema rules out. One that does not list its keys rules out none. */
export function lackedBy(schema: unknown, names: readonly string[]): Lacked[] {
  return names.flatMap((name) => {
    let shapes = shapesOf(schema);
    for (const key of name.split(".")) {
      if (shapes.some((shape) => !listsItsKeys(shape))) return [];
      const properties = shapes.flatMap((shape) => Object.entries(fieldsOf(fieldsOf(shape).properties)));
      const matching = properties.filter(([each]) => foldCase(each) === foldCase(key));
      if (matching.length === 0) return properties.length > 0 ? { name, known: properties.map(([each]) => each) } : [];
      shapes = matching.flatMap(([, inner]) => shapesOf(inner));
    }
    return [];
  });
}

/** Each form that a value may take, with a list standing for its items. */
function shapesOf(schema: unknown): unknown[] {
  const { anyOf, oneOf, allOf, items, properties } = fieldsOf(schema);
  const inner = [anyOf, oneOf, allOf, items].flatMap((each) => each ?? []).flatMap(shapesOf);
  return inner.length > 0 && !properties ? inner : [schema, ...inner];
}

function listsItsKeys(shape: unknown): boolean {
  const { type, properties, additionalProperties, patternProperties, $ref } = fieldsOf(shape);
  if (additionalProperties || patternProperties || $ref) return false;
  return isFields(properties) || (typeof type === "string" && type !== "object" && type !== "array");
}

const plain = (name: string): string => foldCase(name).replace(/[-_]/g, "");

/** Whether two names differ only by separators, by one letter, or by two letters that have changed places. */
export function isNearMiss(one: string, other: string): boolean {
  const [a, b] = [plain(one), plain(other)];
  if (a === b) return true;
  if (Math.abs(a.length - b.length) > 1 || Math.max(a.length, b.length) < 3) return false;
  const slips = distance(a, b);
  return slips === 1 || (slips === 2 && [...a].sort().join() === [...b].sort().join());
}
