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
  const firstOf = <Item>(items: readonly Item[]): Item[] => {
    const first = items.slice(0, values);
    values -= first.length;
    isTruncated ||= first.length < items.length;
    return first;
  };
  // A level is copied before the next, so that a long list cannot crowd out the amount beside it.
  const deeper: (() => void)[] = [];
  const copy = (value: unknown, depth: number): unknown => {
    if (typeof value === "string") return text(value);
    if (value === null || value === undefined || typeof value === "boolean" || Number.isFinite(value)) return value;
    if (typeof value === "number" || typeof value === "bigint") return String(value);
    if (value instanceof Date) return value.toJSON();
    if (depth >= DEEPEST) return leftOut("deeper values");
    if (Array.isArray(value)) {
      const items: unknown[] = [];
      deeper.push(() => items.push(...firstOf(value).map((item) => copy(item, depth + 1))));
      return items;
    }
    if (!isPlainObject(value)) return leftOut("a value that is not JSON");
    // Without a prototype, `__proto__` is a key like any other.
    const fields: Record<string, unknown> = Object.create(null);
    deeper.push(() => {
      for (const key of firstOf(Object.keys(value))) fields[text(key)] = copy(value[key], depth + 1);
      Object.setPrototypeOf(fields, Object.prototype);
    });
    return fields;
  };
  const recorded = copy(input, 0);
  for (const fill of deeper) fill();
  return isTruncated ? { input: recorded, truncated: true } : { input: recorded };
}
