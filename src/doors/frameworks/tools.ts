import type { Guard } from "../library/guard.ts";
import type { ReadyToolName } from "./catalogue.ts";
import { type ReadyTool, readyTool } from "./ready-tool.ts";
import { ToolCalls } from "./tool-calls.ts";

export type { ReadyTool, ReadyToolName };

export type ReadyTools<Names extends ReadyToolName = ReadyToolName> = { readonly [Name in Names]: ReadyTool<Name> };

/**
 * Tools to read, write, edit, list, search, delete, fetch and run commands, within the guard's bounds.
 * Questions go to the guard's `confirm`. To have a framework pause instead, give `ready` to its adapter.
 *
 * @example await generateText({ model, prompt, tools: readyTools(guard) });
 */
export function readyTools<const Names extends ReadyToolName = ReadyToolName>(
  guard: Guard,
  names?: readonly Names[],
): ReadyTools<Names> {
  const calls = new ToolCalls(guard, { ready: names ?? true });
  const tools = calls.ready.map((name): [string, ReadyTool] => {
    const tool = readyTool(guard, name);
    const execute: ReadyTool["execute"] = (input, options) =>
      calls.run({ id: "", name, input }, undefined, (decided) => tool.execute(decided, options));
    return [name, { ...tool, execute }];
  });
  return Object.fromEntries(tools) as ReadyTools<Names>;
}
