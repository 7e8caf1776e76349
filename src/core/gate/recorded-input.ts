import { isPlainObject } from "../model/fields.ts";
import type { RecordDetails } from "../model/record.ts";

export const MOST_VALUES = 500;
const DEEPEST = 8;
/** Longer text is left out whole. Searching it for secrets would slow the call, and half of one cannot be found. */
const MOST_CHARACTERS = 1 << 16;

/** A tool's input as plain data of bounded size, for its record. The log then redacts it, and shortens each text. */
export function recordedInput(input: unknown): Pick<RecordDetails, "input"> & { truncated?: true } {
  let [values, characters] = [MOST_VALUES, MOST_CHARACTERS];
  let isTruncated = false;
  const leftOut = (what: string): string => {
    isTruncated = true;
    return `[${what} left out]`;
  };
  const text = (value: string): string => {
    if (value.length > characters) return leftOut(`${value.length} characters`);
    characters -= value.length;
    return value;
  };
  const firstOf = <Item, Copy>(items: readonly Item[], copyOf: (item: Item) => Copy): Copy[] => {
    const copies: Copy[] = [];
    while (copies.length < items.length && values-- > 0) copies.push(copyOf(items[copies.length] as Item));
    isTruncated ||= copies.length < items.length;
    return copies;
  };
  const copy = (value: unknown, depth: number): unknown => {
    if (typeof value === "string") return text(value);
    if (value === null || value === undefined || typeof value === "boolean" || Number.isFinite(value)) return value;
    if (typeof value === "number" || typeof value === "bigint") return String(value);
    if (value instanceof Date) return value.toJSON();
    if (depth >= DEEPEST) return leftOut("deeper values");
    if (Array.isArray(value)) return firstOf(value, (item) => copy(item, depth + 1));
    if (!isPlainObject(value)) return leftOut("a value that is not JSON");
    return Object.fromEntries(firstOf(Object.keys(value), (key) => [text(key), copy(value[key], depth + 1)]));
  };
  const recorded = copy(input, 0);
  return isTruncated ? { input: recorded, truncated: true } : { input: recorded };
}
