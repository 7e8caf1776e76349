// Compares a tool's mapping with its schema, in whichever form its framework keeps that.
import { UsageError, unlessThrown } from "../../core/model/errors.ts";
import { fieldsOf, isFields } from "../../core/model/fields.ts";
import { suggestion } from "../../core/model/text.ts";
import { lackedBy } from "../../core/policy/mapped-names.ts";
import type { Policy } from "../../core/policy/policy.ts";
import { namesIn, type ToolMapping } from "../../core/policy/tool-effects.ts";

const SCHEMA_KEYS = ["inputSchema", "input_schema", "parameters", "schema"];

/** An adapter may be made for each request. */
const converted = new WeakMap<object, unknown>();

/** Throws if `effects` or the policy maps an argument that the tool's schema lacks. */
export function requireMappedArguments(name: string, tool: object, effects: unknown, policy: Policy): void {
  const { tools } = policy.settings;
  const mappings: [string, ToolMapping | undefined][] = [
    ["effects", isFields(effects) ? effects : undefined],
    ["The policy's `tools` section", Object.hasOwn(tools, name) ? tools[name] : undefined],
  ];
  for (const [source, mapping] of mappings) {
    const [lacked] = mapping ? lackedBy(schemaOf(tool), namesIn(mapping)) : [];
    if (!lacked) continue;
    const hint = suggestion(lacked.name.split(".").at(-1) ?? "", lacked.known);
    throw new UsageError(`${source} maps the argument "${lacked.name}", which ${name} does not have. ${hint}`);
  }
}

function schemaOf(tool: object): unknown {
  const schema = SCHEMA_KEYS.map((key) => Reflect.get(tool, key)).find((each) => each instanceof Object);
  if (!schema) return undefined;
  if (!converted.has(schema))
    converted.set(
      schema,
      unlessThrown(() => asJsonSchema(schema)),
    );
  return converted.get(schema);
}

/** Effects are read from what a schema puts out, so one that transforms its input says nothing of the names. */
function asJsonSchema(schema: Record<string, unknown>): unknown {
  const { "~standard": standard, jsonSchema, validate } = schema;
  if (!standard) return validate ? undefined : (jsonSchema ?? schema);
  const { output } = fieldsOf(fieldsOf(standard).jsonSchema);
  if (typeof output === "function") return output({ target: "draft-07", libraryOptions: { unrepresentable: "any" } });
  // Zod 3, whose objects drop other keys unless told otherwise.
  const { unknownKeys, catchall } = fieldsOf(schema._def);
  if (!unknownKeys || unknownKeys === "passthrough" || fieldsOf(fieldsOf(catchall)._def).typeName !== "ZodNever")
    return undefined;
  return { properties: Object.fromEntries(Object.keys(fieldsOf(schema.shape)).map((key) => [key, {}])) };
}
