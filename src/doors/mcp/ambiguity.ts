import { type Fields, fieldsOf } from "../../core/model/fields.ts";
import { foldCase } from "../../core/model/text.ts";

const ENVELOPE = ["jsonrpc", "id", "method", "params", "result", "error"];
const DECIDED_PARAMS = ["name", "arguments", "uri"];

/**
 * Why a server could read a client's line differently from how Ambit reads it, if it could.
 * Parsers disagree on which of two equal keys counts, some ignore the case of keys, and some end a line at `\r`.
 */
export function ambiguityIn(line: string, value: Fields): string | undefined {
  if (line.includes("\r")) return "It holds a carriage return.";
  if (keysWritten(line) !== keysParsed(value)) return "It gives one key twice.";
  const twin = caseTwin(value, ENVELOPE) ?? caseTwin(fieldsOf(value.params), DECIDED_PARAMS);
  return twin && `Its key "${twin}" differs from another only by case.`;
}

/** A key of `fields` that is not one of `names` but passes for one where case is ignored. */
export function caseTwin(fields: Fields, names: readonly string[]): string | undefined {
  return Object.keys(fields).find(
    (key) =>
      !names.includes(key) && names.some((name) => name.length === key.length && foldCase(name) === foldCase(key)),
  );
}

/** In valid JSON, each colon outside a string follows one key. */
function keysWritten(json: string): number {
  let count = 0;
  let inString = false;
  for (let at = 0; at < json.length; at++) {
    const character = json[at];
    if (character === "\\") at++;
    else if (character === '"') inString = !inString;
    else if (character === ":" && !inString) count++;
  }
  return count;
}

function keysParsed(root: object): number {
  let count = 0;
  const unvisited = [root];
  for (let value = unvisited.pop(); value; value = unvisited.pop()) {
    const children = Object.values(value);
    if (!Array.isArray(value)) count += children.length;
    for (const child of children) if (typeof child === "object" && child !== null) unvisited.push(child);
  }
  return count;
}
