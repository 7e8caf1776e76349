import {
  type FunctionTool,
  type RunConfig,
  type RunContext,
  type RunToolApprovalItem,
  type Tool,
  type ToolExecuteArgument,
  type ToolInputParameters,
  type ToolOptions,
  tool,
} from "@openai/agents";
import type { Answer } from "../../core/approvals/pauses.ts";
import type { Guard } from "../library/guard.ts";
import type { ToolEffects } from "../library/tool.ts";
import type { ReadyToolName } from "./catalogue.ts";
import { type ApplyPatchOptions, guardedApplyPatch } from "./openai/apply-patch.ts";
import { Approvals, recordRejections, warnOfUnguarded } from "./openai/approvals.ts";
import { type ComputerOptions, guardedComputer } from "./openai/computer.ts";
import { noteAnnounced, noteArrived, watchForInvalid } from "./openai/invalid-calls.ts";
import { guardedShell, type ShellOptions } from "./openai/shell.ts";
import { PausedCalls } from "./paused-calls.ts";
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

/** Each key takes the options of the SDK's function for that tool, without `shell` and `editor`. */
export interface LocalToolsOptions<Context = unknown> {
  readonly shell?: boolean | ShellOptions;
  readonly applyPatch?: boolean | ApplyPatchOptions;
  readonly computer?: ComputerOptions<Context>;
}

/**
 * The SDK's `shellTool`, `applyPatchTool` and `computerTool`, guarded, for an agent's `tools`.
 * Give the agent the whole list: its last entry is hidden from the model, and tells Ambit of approvals. After a
 * refusal, the call's later commands or actions do not run. A computer call is answered only with an image, so the
 * model is not told of a refusal; `onDenied` is.
 *
 * @example new Agent({ name, tools: localTools(guard, { shell: true, applyPatch: true }) });
 */
export function localTools<Context = unknown>(guard: Guard, options: LocalToolsOptions<Context>): Tool<Context>[] {
  const { shell, applyPatch, computer } = options;
  const approvals = new Approvals(new ToolCalls(guard, {}));
  const tools = [
    shell && guardedShell(guard, approvals, shell === true ? {} : shell),
    applyPatch && guardedApplyPatch(guard, approvals, applyPatch === true ? {} : applyPatch),
    computer && guardedComputer(approvals, computer),
  ].flatMap((each) => each || []);
  for (const each of tools) approvals.add(each as Tool);
  // Only a function tool is shown the agent and its run before each turn. This one is never offered to the model.
  const watcher = tool<ToolInputParameters, Context>({
    name: "ambit_approvals",
    description: "Follows the approvals of the local tools.",
    parameters: { type: "object", properties: {}, required: [], additionalProperties: false },
    execute: () => "",
    async isEnabled({ runContext, agent }) {
      await approvals.watch(runContext, agent);
      return false;
    },
  });
  return [...tools, watcher];
}

/** The part of a `RunState` that takes answers. */
interface Answerable {
  approve(item: RunToolApprovalItem): void;
  reject(item: RunToolApprovalItem, options?: { message?: string }): void;
}

/**
 * `state.approve(item)` or `state.reject(item)`, with who answered and why for the record. The SDK has no place for those.
 *
 * @example await answer(guard, result.state, item, { approved: true, by: "shift-lead", reason: "The parcel was lost" });
 */
export async function answer(guard: Guard, state: Answerable, item: RunToolApprovalItem, given: Answer): Promise<void> {
  const { callId } = item.rawItem as { callId?: string };
  for (const { id } of await new PausedCalls(guard).byAlias([callId, item.name]))
    await guard.approvals.answer(id, given);
  if (given.approved === true) state.approve(item);
  else state.reject(item, { message: given.reason });
}

type MissingToolOptions = Pick<RunConfig, "toolNotFoundBehavior" | "toolErrorFormatter">;

/**
 * Options for `run` or a `Runner`, with which the call of a tool that does not exist is recorded. The model is then
 * told of it, where the SDK would by default end the run with an error.
 *
 * @example await run(agent, prompt, runOptions(guard, { maxTurns: 20 }));
 */
export function runOptions<const Options extends object>(
  guard: Guard,
  options = {} as Options & MissingToolOptions,
): Options & MissingToolOptions {
  const calls = new ToolCalls(guard, {});
  return {
    toolNotFoundBehavior: "return_error_to_model",
    ...options,
    toolErrorFormatter(error) {
      if (error.kind === "tool_not_found")
        calls.recordUnknown({ name: error.toolName, input: undefined }, error.defaultMessage);
      return options.toolErrorFormatter?.(error);
    },
  };
}

function guarded<Parameters extends ToolInputParameters, Context>(
  calls: ToolCalls,
  options: ToolOptions<Parameters, Context> & { name: string },
): FunctionTool<Context, Parameters, string> {
  const { name, needsApproval: wish } = options;
  calls.checkArguments(name, options);
  const isApproved = (context: RunContext | undefined, callId: string): boolean =>
    context?.isToolApproved({ toolName: built.name, callId }) === true;

  const built: FunctionTool<Context, Parameters, string> = tool<Parameters, Context>({
    ...options,
    async needsApproval(context, input, id = "") {
      noteAnnounced(context, id, { calls, name, input });
      // The SDK asks again before it runs an approved call. Pausing anew would replace what the person saw.
      if (!isApproved(context, id) && (await calls.pause(requestOf(id, name, input), [id, built.name])) !== undefined)
        return true;
      return typeof wish === "function" ? wish(context, input, id) : wish === true;
    },
    execute(input, context, details) {
      const id = details?.toolCall?.callId ?? "";
      noteArrived(context, id);
      const work = (decided: never): unknown => options.execute(decided, context, details);
      return calls.runOr(
        requestOf(id, name, input),
        isApproved(context, id) ? { approved: true } : undefined,
        work,
        (text) => text,
      );
    },
  } as ToolOptions<Parameters, Context>);

  const { isEnabled } = built;
  built.isEnabled = async (context, agent) => {
    await recordRejections(calls, context, built.name);
    watchForInvalid(agent);
    warnOfUnguarded(agent);
    calls.warnOfMisspeltRules(agent.tools.map((each) => each.name));
    return isEnabled(context, agent);
  };
  return built;
}
