import * as v from "valibot";
import { PolicyError } from "../model/errors.ts";
import { listed, shorten, suggestion } from "../model/text.ts";

type Key = string | number;
type Issue = v.BaseIssue<unknown>;

/** The parts of a valibot schema that lead to other schemas. */
interface Shape {
  readonly type?: string;
  readonly wrapped?: Shape;
  readonly options?: readonly Shape[];
  readonly entries?: Readonly<Record<string, Shape>>;
  readonly item?: Shape;
  readonly value?: Shape;
  readonly getter?: (input: unknown) => Shape;
}

/** The plain schemas that a value at `keys` may follow. */
function shapesAt(shape: Shape | undefined, keys: readonly Key[]): Shape[] {
  if (!shape) return [];
  const inner = shape.wrapped ?? shape.getter?.(undefined);
  if (inner) return shapesAt(inner, keys);
  if (shape.options && shape.type !== "picklist") return shape.options.flatMap((option) => shapesAt(option, keys));
  const [key, ...deeper] = keys;
  return key === undefined ? [shape] : shapesAt(shape.entries?.[key] ?? shape.item ?? shape.value, deeper);
}

interface Mistake {
  readonly issue: Issue;
  readonly keys: readonly Key[];
}

/** Of a union's complaints, keeps those of the branches that got past the value's kind. */
function mistakesOf(issue: Issue, above: readonly Key[]): Mistake[] {
  const keys = [...above, ...(issue.path ?? []).map((item) => item.key as Key)];
  const deeper = (issue.issues ?? [])
    // valibot takes a list for an object with numbered keys.
    .filter((branch) => !(Array.isArray(issue.input) && branch.path?.[0]?.type === "object"))
    .flatMap((branch) => mistakesOf(branch, keys))
    .filter((mistake) => mistake.keys.length > keys.length || mistake.issue.kind !== "schema");
  return deeper.length > 0 ? deeper : [{ issue, keys }];
}

const KINDS: Readonly<Record<string, string>> = {
  string: "text",
  number: "a number",
  boolean: "true or false",
  array: "a list",
  record: "keys with values",
  strict_object: "keys with values",
};

function describe({ issue, keys }: Mistake, schema: Shape, noun: string): string {
  const named = (path: readonly Key[]): string =>
    path.filter((key) => typeof key === "string").join(".") || `the ${noun}`;
  const parent = keys.slice(0, -1);
  if (Array.isArray(issue.path?.at(-1)?.input) && issue.path?.at(-1)?.type === "object") {
    return `${named(parent)} must be keys with values, not a list.`;
  }
  if (issue.expected === "never") {
    const known = shapesAt(schema, parent).flatMap((shape) => Object.keys(shape.entries ?? {}));
    const names = [...new Set(known)].filter((name) => name !== "$schema");
    const key = String(keys.at(-1));
    const owners = names.filter((name) =>
      shapesAt(schema, [...parent, name]).some((shape) => Object.hasOwn(shape.entries ?? {}, key)),
    );
    const remedy = owners.length > 0 ? `Indent it under ${listed(owners, "or")}.` : suggestion(key, names);
    return `Unknown key "${key}" in ${named(parent)}. ${remedy}`;
  }
  if (issue.path?.at(-1)?.origin === "key" && issue.input === undefined)
    return `${named(parent)} needs "${keys.at(-1)}".`;
  if (!/^Invalid (type|key)/.test(issue.message)) return `${named(keys)}: ${issue.message}`;

  const shapes = shapesAt(schema, keys);
  const choices = shapes.flatMap((shape) => (shape.type === "picklist" ? (shape.options as unknown as string[]) : []));
  const received = shorten(JSON.stringify(issue.input) ?? "nothing", 60);
  if (choices.length > 0)
    return `${named(keys)} cannot be ${received}. ${suggestion(typeof issue.input === "string" ? issue.input : received, choices)}`;
  const kinds = [...new Set(shapes.map((shape) => KINDS[shape.type ?? ""] ?? String(issue.expected)))];
  // A file that is no policy at all may be a link to a secret, so its text is not repeated.
  return `${named(keys)} must be ${listed(kinds, "or")}${keys.length > 0 ? `, not ${received}` : ""}.`;
}

const MAX_PROBLEMS = 20;

/** Checks a value against a schema. Each mistake is reported with its line, cause and nearest right name. */
export function validate<Schema extends v.GenericSchema>(
  schema: Schema,
  value: unknown,
  file: string,
  lineOf: (keys: readonly Key[]) => number | undefined = () => undefined,
  noun = "policy",
): v.InferOutput<Schema> {
  const result = v.safeParse(schema, value);
  if (result.success) return result.output;
  const mistakes = result.issues.flatMap((issue) => mistakesOf(issue, [])).slice(0, MAX_PROBLEMS);
  throw new PolicyError(
    mistakes.map((mistake) => ({
      file,
      line: lineOf(mistake.keys),
      message: describe(mistake, schema as Shape, noun),
    })),
  );
}
