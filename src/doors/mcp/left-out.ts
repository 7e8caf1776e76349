import type { Effect } from "../../core/model/effect.ts";
import { type Fields, fieldsOf } from "../../core/model/fields.ts";
import { type Lacked, lackedBy } from "../../core/policy/mapped-names.ts";
import { namesIn, type ToolMapping, valuesAt } from "../../core/policy/tool-effects.ts";

interface LeftOut {
  /** What the tool would use in their place. It goes into the call, so that it is decided. */
  readonly defaults: Fields;
  /** A question for each that the tool does not have, since the one that was meant would go undecided. */
  readonly doubts: Effect[];
}

/** What a tool's definition says of the mapped arguments that a call does not give. */
export function leftOut(mapping: ToolMapping, given: Fields, definition: Fields | undefined): LeftOut {
  const properties = fieldsOf(fieldsOf(definition?.inputSchema).properties);
  const mapped = namesIn(mapping).map((name) => name.split(".")[0] ?? "");
  const missing = [...new Set(mapped)].filter((name) => given[name] === undefined);
  const defaults = missing.flatMap((name) => {
    const value = fieldsOf(properties[name]).default;
    return value ? [[name, value] as const] : [];
  });
  const unknown = lackedBy({ ...fieldsOf(definition?.inputSchema), additionalProperties: false }, namesIn(mapping));
  const isLeftOut = ({ name }: Lacked): boolean => valuesAt(given, name.split(".")).length === 0;
  const doubts = unknown.filter(isLeftOut).map(({ name }): Effect => {
    const why = `The policy's \`tools\` section maps the argument "${name}", which this tool does not have.`;
    return { op: "unknown", target: name, why, alwaysAsk: true };
  });
  return { defaults: Object.fromEntries(defaults), doubts };
}
