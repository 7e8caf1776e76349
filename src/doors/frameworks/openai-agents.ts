import {
  type FunctionTool,
  type RunContext,
  type ToolExecuteArgument,
  type ToolInputParameters,
  type ToolOptions,
  tool,
} from "@openai/agents";
import type { Guard } from "../library/guard.ts";
import type { ToolEffects } from "../library/tool.ts";
import type { ReadyToolName } from "./catalogue.ts";
import { readyTool } from "./ready-tool.ts";
import { refusalText, requestOf, ToolCalls } from "./tool-calls.ts";

/**
 * The OpenAI Agents SDK's `tool()`, guarded. A call that needs a person shows in `result.interruptions`; a refused
 * one gives the model the reason. It takes the options, not a finished tool, because only then are the arguments
 * seen as the tool will get them, after its schema's defaults and transforms.
 *
 * @example guardedTool(guard, { name: "remove", description, parameters, execute }, { delete: "path" });
 */
export function guardedTool<Parameters extends ToolInputParameters = undefined, Context = unknown>(
  guard: Guard,
  options: ToolOptions<Parameters, Context> & { name: string },
  effects?: ToolEffects<ToolExecuteArgument<Parameters>>,
): FunctionTool<Context, Parameters, string> {
  return guarded(new ToolCalls(guard, { effects: { [options.name]: effects } }), options);
}

/** The ready tools, or those named, for an agent's `tools`. */
export function readyTools(guard: Guard, names?: readonly ReadyToolName[]): FunctionTool[] {
  const calls = new ToolCalls(guard, { ready: names ?? true });
  return calls.ready.map((name) => {
    const { description, parameters, execute } = readyTool(guard, name);
    return guarded(calls, {
      name,
      description,
      parameters: parameters as never,
      strict: false,
      execute: (input, _context, details) => execute(input, { abortSignal: details?.signal }).catch(refusalText),
    });
  });
}

function guarded<Parameters extends ToolInputParameters, Context>(
  calls: ToolCalls,
  options: ToolOptions<Parameters, Context> & { name: string },
): FunctionTool<Context, Parameters, string> {
  const { name, needsApproval: wish } = options;
  const isApproved = (context: RunContext | undefined, callId: string): boolean =>
    context?.isToolApproved({ toolName: built.name, callId }) === true;

  const built: FunctionTool<Context, Parameters, string> = tool<Parameters, Context>({
    ...options,
    async needsApproval(context, input, id = "") {
      // The SDK asks again before it runs an approved call. Pausing anew would replace what the person saw.
      if (!isApproved(context, id) && (await calls.pause(requestOf(id, name, input), [id, name])) !== undefined)
        return true;
      return typeof wish === "function" ? wish(context, input, id) : wish === true;
    },
    execute(input, context, details) {
      const id = details?.toolCall?.callId ?? "";
      const work = (): unknown => options.execute(input, context, details);
      return calls.runOr(
        requestOf(id, name, input),
        isApproved(context, id) ? { approved: true } : undefined,
        work,
        (text) => text,
      );
    },
  } as ToolOptions<Parameters, Context>);

  // The SDK tells a tool nothing of a no, but asks before each turn whether the tool is enabled.
  const { isEnabled } = built;
  built.isEnabled = (context, agent) => {
    const { rejected } = context.toJSON().approvals[built.name] ?? {};
    for (const id of Array.isArray(rejected) ? rejected : []) calls.recordRejection([id, name]);
    return isEnabled(context, agent);
  };
  return built;
}
