import type { ToolCall } from "@langchain/core/messages";
import { Validator } from "@langchain/core/utils/json_schema";
import { interopSafeParseAsync, isInteropZodSchema } from "@langchain/core/utils/types";

/** The arguments as the tool will get them, after its schema's defaults and transforms, or why they do not fit. */
export async function inputOf(
  { args }: ToolCall,
  tool: object | undefined,
): Promise<{ input: unknown } | { misfit: string }> {
  const schema = tool && "schema" in tool ? tool.schema : undefined;
  if (!schema) return { input: args };
  if (!isInteropZodSchema(schema)) {
    const { valid, errors } = new Validator(schema, "2019-09").validate(args);
    return valid ? { input: args } : { misfit: errors.map(({ error }) => error).join(" ") };
  }
  const parsed = await interopSafeParseAsync(schema, args);
  if (parsed.success) return { input: parsed.data };
  return {
    misfit: parsed.error.issues.map(({ path, message }) => `${path.join(".") || "input"}: ${message}.`).join(" "),
  };
}
