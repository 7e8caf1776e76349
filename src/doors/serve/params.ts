import * as v from "valibot";
import { UsageError } from "../../core/model/errors.ts";
import { OPERATIONS } from "../../core/model/operation.ts";
import { suggestion } from "../../core/model/text.ts";

const LONGEST_WAIT_SECONDS = 24 * 60 * 60;

/** Many languages write a missing value as null. */
const optional = <Schema extends v.GenericSchema>(schema: Schema) =>
  v.pipe(
    v.nullish(schema),
    v.transform((value) => value ?? undefined),
  );
const text = v.optional(optional(v.string()));

const identity = { agent: text, session: text, context: v.optional(optional(v.record(v.string(), v.unknown()))) };
const call = {
  op: v.picklist(OPERATIONS),
  target: v.string(),
  args: v.optional(optional(v.array(v.string()))),
  input: v.optional(
    v.pipe(
      v.unknown(),
      v.check(hasOnlyExactNumbers, "It holds a whole number that JSON would round (above 2^53). Send that as text."),
    ),
  ),
  cwd: text,
};
const seconds = v.pipe(v.number(), v.minValue(0), v.maxValue(LONGEST_WAIT_SECONDS));

export const PARAMS = {
  check: v.strictObject({ ...identity, ...call }),
  admit: v.strictObject({ ...identity, ...call, wait: v.optional(optional(seconds)) }),
  finish: v.strictObject({ permit: v.string(), result: v.optional(v.unknown()), error: text }),
  approvals: v.strictObject(identity),
  answer: v.strictObject({ ...identity, approval: v.string(), approved: v.boolean(), by: text, reason: text }),
};

export type Method = keyof typeof PARAMS;
export type Params<Name extends Method> = v.InferOutput<(typeof PARAMS)[Name]>;

export function paramsOf<Name extends Method>(method: Name, given: unknown): Params<Name> {
  const schema = PARAMS[method];
  const { success, output, issues } = v.safeParse(schema, given ?? {}, { abortEarly: true });
  if (success) return output as Params<Name>;
  const [issue] = issues;
  const key = v.getDotPath(issue);
  if (key === null) throw new UsageError(`The params of ${method} must be an object.`);
  if (issue.expected === "never")
    throw new UsageError(`${method} has no param "${key}". ${suggestion(key, Object.keys(schema.entries))}`);
  throw new UsageError(
    issue.input === undefined ? `${method} needs "${key}".` : `"${key}" of ${method}: ${issue.message}`,
  );
}

/** The caller's language may keep such a number whole, and would then act on another than the one decided. */
function hasOnlyExactNumbers(input: unknown): boolean {
  for (const pending = [input]; pending.length > 0; ) {
    const value = pending.pop();
    if (typeof value === "number" && Math.abs(value) > Number.MAX_SAFE_INTEGER) return false;
    if (typeof value === "object" && value) for (const each of Object.values(value)) pending.push(each);
  }
  return true;
}
