import { isFields } from "../../../core/model/fields.ts";

/** A longer condition is no line that a person would keep. */
const LONGEST = 1000;

/** A condition that holds for one input in one context, and for no other. */
export function exactCondition(input: unknown, context: unknown): string | undefined {
  const inContext = isFields(context) && Object.keys(context).length > 0 ? equalities("context", context) : [];
  const condition = [...equalities("input", input ?? {}), ...inContext].join(" && ");
  return condition.length <= LONGEST ? condition : undefined;
}

function equalities(path: string, value: unknown): string[] {
  if (typeof value !== "object" || value === null) return [`${path} == ${JSON.stringify(value)}`];
  const step = (key: string): string => {
    if (Array.isArray(value)) return `[${key}]`;
    return /^(?!(in|true|false|null)$)[a-z_]\w*$/i.test(key) ? `.${key}` : `[${JSON.stringify(key)}]`;
  };
  const entries = Object.entries(value);
  return [
    ...entries.flatMap(([key, each]) => equalities(path + step(key), each)),
    `size(${path}) == ${entries.length}`,
  ];
}
