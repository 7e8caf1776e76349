import { AmbitError } from "../../core/model/errors.ts";
import { type Fields, isFields } from "../../core/model/fields.ts";

/** What lies at a path of keys, if anything. */
export function valueAt(value: unknown, ...keys: readonly (string | number)[]): unknown {
  return keys.reduce((held, key) => (held as Fields | undefined)?.[key], value);
}

/** The texts in a setting that holds one or a list of them. */
export function textsIn(value: unknown): string[] {
  return [value].flat().filter((each) => typeof each === "string");
}

export function optionalText(fields: Fields, key: string): string | undefined {
  const value = fields[key] ?? "";
  if (typeof value !== "string") throw new AmbitError(`"${key}" must be a string.`);
  return value || undefined;
}

export function requiredText(fields: Fields, key: string): string {
  const value = optionalText(fields, key);
  if (value === undefined) throw new AmbitError(`"${key}" is missing.`);
  return value;
}

/** Some hosts send an object as JSON inside a string. */
export function requiredFields(fields: Fields, key: string): Fields {
  const value = typeof fields[key] === "string" ? JSON.parse(fields[key]) : fields[key];
  if (!isFields(value)) throw new AmbitError(`"${key}" must be an object.`);
  return value;
}
