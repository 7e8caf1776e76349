import type { Guard } from "../library/guard.ts";
import { READY_TOOLS, type ReadyInput, type ReadyToolName, type ReadyToolSpec } from "./catalogue.ts";

export interface ReadyTool<Name extends ReadyToolName = ReadyToolName> {
  readonly name: Name;
  readonly description: string;
  /** A Standard Schema, which most frameworks take as it is. */
  readonly inputSchema: ReadyToolSpec<ReadyInput<Name>>["inputSchema"];
  /** The same as JSON Schema. */
  readonly parameters: Record<string, unknown>;
  /** Gives text for the model. Rejects with `AmbitDenied` if the call is refused. */
  readonly execute: (input: ReadyInput<Name>, options?: { readonly abortSignal?: AbortSignal }) => Promise<string>;
}

/** An entry of the catalogue in the shape that frameworks take. */
export function readyTool(guard: Guard, name: ReadyToolName): ReadyTool {
  const { description, inputSchema, act } = READY_TOOLS[name];
  return {
    name,
    description,
    inputSchema,
    parameters: inputSchema["~standard"].jsonSchema.input({ target: "draft-07" }),
    execute: (input, options) => act(guard, input, options?.abortSignal),
  };
}
