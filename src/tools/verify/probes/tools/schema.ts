import type { Path } from "./fields.ts";

/** As much of JSON Schema as it takes to make up an input. */
export interface Schema {
  readonly type?: string | readonly string[];
  readonly properties?: Readonly<Record<string, Schema>>;
  readonly required?: readonly string[];
  readonly items?: Schema;
  readonly anyOf?: readonly Schema[];
  readonly oneOf?: readonly Schema[];
  readonly enum?: readonly unknown[];
  readonly const?: unknown;
  readonly default?: unknown;
  readonly examples?: readonly unknown[];
  readonly format?: string;
  readonly minimum?: number;
  readonly exclusiveMinimum?: number;
  readonly maximum?: number;
  readonly exclusiveMaximum?: number;
  readonly minLength?: number;
  readonly maxLength?: number;
  readonly minItems?: number;
}

const FORMATS: Readonly<Record<string, string>> = {
  email: "someone@some.invalid",
  uri: "https://some.invalid/page",
  uuid: "00000000-0000-4000-8000-000000000001",
  date: "2030-01-02",
  "date-time": "2030-01-02T03:04:05Z",
};

/** A small value that the schema accepts, with only its required fields. */
export function exampleOf(schema: Schema | undefined, name = "text"): unknown {
  if (!schema) return undefined;
  const [choice] = schema.anyOf ?? schema.oneOf ?? [];
  const stated = schema.const ?? schema.examples?.[0] ?? schema.default ?? schema.enum?.[0] ?? exampleOf(choice, name);
  if (stated !== undefined) return stated;
  switch ([schema.type].flat()[0]) {
    case "object":
      return Object.fromEntries(
        (schema.required ?? []).map((key) => [key, exampleOf(schema.properties?.[key] ?? {}, key)]),
      );
    case "array":
      return [exampleOf(schema.items ?? {}, name)];
    case "number":
    case "integer":
      return Math.max(schema.minimum ?? 1, 1);
    case "boolean":
      return false;
    default:
      return FORMATS[schema.format ?? ""] ?? `${name}-1`.padEnd(Math.min(schema.minLength ?? 0, 1000), "0");
  }
}

/** A made-up text is the name of its field, which fits in this many characters. */
const SHORT_TEXT = 32;
const UNMET_KEYWORDS = ["pattern", "$ref", "allOf", "not", "if", "multipleOf", "minProperties", "dependentRequired"];

/** Whether the schema says what the value is, and asks for nothing that `exampleOf` passes over. */
export function hasSureExample(schema: Schema | undefined): boolean {
  if (!schema) return false;
  if ((schema.const ?? schema.examples?.[0] ?? schema.default ?? schema.enum?.[0]) !== undefined) return true;
  const [choice] = schema.anyOf ?? schema.oneOf ?? [];
  if (choice) return hasSureExample(choice);
  if (schema.format) return schema.format in FORMATS;
  if (UNMET_KEYWORDS.some((keyword) => keyword in schema)) return false;
  const { properties, required = [], items, minItems = 0 } = schema;
  const { exclusiveMinimum = 0, maximum = Infinity, exclusiveMaximum = Infinity, maxLength = Infinity } = schema;
  const example = exampleOf(schema);
  if (typeof example === "number")
    return example > exclusiveMinimum && example <= maximum && example < exclusiveMaximum;
  if (typeof example === "string") return schema.type !== undefined && maxLength >= SHORT_TEXT;
  if (Array.isArray(example)) return minItems <= 1 && hasSureExample(items);
  return typeof example === "boolean" || (!!properties && required.every((key) => hasSureExample(properties[key])));
}

export function schemaAt(schema: Schema | undefined, path: Path): Schema | undefined {
  return path.reduce((inner, key) => (typeof key === "number" ? inner?.items : inner?.properties?.[key]), schema);
}
