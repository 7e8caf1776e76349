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
  readonly minLength?: number;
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

export function schemaAt(schema: Schema | undefined, path: Path): Schema | undefined {
  return path.reduce((inner, key) => (typeof key === "number" ? inner?.items : inner?.properties?.[key]), schema);
}
