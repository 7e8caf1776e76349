import { LimitError } from "../../model/errors.ts";
import { isPlainObject } from "../../model/fields.ts";

const DEEPEST = 64;
const MOST_VALUES = 1_000_000;

/** Stands for what JSON cannot hold. A condition that touches it fails to evaluate, and the error shows this name. */
const NOT_JSON: object = new (Object.defineProperty(class {}, "name", { value: "a value that is not JSON" }))();

/**
 * Data as a condition sees it: in its JSON form. Objects become maps, since the evaluator would take a key called
 * `constructor` for a class.
 */
export function celValue(data: unknown): unknown {
  let left = MOST_VALUES;
  const convert = (value: unknown, depth: number): unknown => {
    if (depth > DEEPEST || --left < 0)
      throw new LimitError(`A condition takes at most ${MOST_VALUES} values, nested ${DEEPEST} deep. Send less.`);
    if (typeof value === "string" || typeof value === "boolean") return value;
    if (value === null || value === undefined) return null;
    // Every comparison with NaN is false, so it would slip past a ban.
    if (typeof value === "number") return Number.isFinite(value) ? value : NOT_JSON;
    if (typeof value === "bigint") return Number.isSafeInteger(Number(value)) ? Number(value) : NOT_JSON;
    if (Array.isArray(value)) return [...value].map((item) => convert(item, depth + 1));
    if (!isPlainObject(value)) return value instanceof Date ? value.toJSON() : NOT_JSON;
    const map = new Map<string, unknown>();
    for (const key of Object.keys(value)) if (value[key] !== undefined) map.set(key, convert(value[key], depth + 1));
    return map;
  };
  return convert(data, 0);
}
