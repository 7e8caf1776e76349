import { isDeepStrictEqual } from "node:util";
import { type ToolCall, ToolMessage } from "@langchain/core/messages";
import type { Command } from "@langchain/langgraph";
import { snapshotOf } from "../../../core/model/fields.ts";
import { NOT_COVERED } from "../paused-calls.ts";
import { refusalText, type ToolCalls } from "../tool-calls.ts";
import { inputOf } from "./input.ts";
import type { Review } from "./review.ts";

export type ToolOutput = ToolMessage | Command;

/** The members of a `StructuredTool` that a call passes through: `invoke` parses the arguments, and `_call` acts. */
interface Invokable {
  invoke(call: ToolCall, config?: unknown): unknown;
  _call?(input: unknown, ...rest: unknown[]): unknown;
  readonly responseFormat?: string;
}

const CHANGED = "A middleware changed the arguments after Ambit had decided on them. Put guardMiddleware after it.";

/** Runs a call as far as the policy and the review let it. `work` must use the tool that it is given. */
export async function carryOut<Tool extends object | undefined>(
  calls: ToolCalls,
  call: ToolCall,
  tool: Tool,
  reviewed: Review | undefined,
  work: (tool: Tool) => Promise<ToolOutput>,
): Promise<ToolOutput> {
  const parsed = await inputOf(call, tool);
  if ("misfit" in parsed)
    return refuseInvalid(calls, call, `The input does not fit the tool's schema. ${parsed.misfit}`);
  const { pauseId, answer } = reviewed?.findLast(({ callId }) => callId === call.id) ?? {};
  if (answer === "lost") return refuseInvalid(calls, call, NOT_COVERED);
  const decided = { ...call, args: snapshotOf(call.args) };
  let output: ToolOutput | undefined;
  let hasStarted = false;
  try {
    await calls.run({ id: pauseId, callId: call.id, name: call.name, input: parsed.input }, answer, async (input) => {
      hasStarted = true;
      const returned: unknown[] = [];
      output = await work(tool && pinned(calls, tool, decided, input, (result) => returned.push(result)));
      const message = ToolMessage.isInstance(output) ? output : undefined;
      if (message?.status === "error") throw new Error(message.text);
      return returned.length > 0 ? returned.at(-1) : message?.content;
    });
  } catch (error) {
    if (!hasStarted) return failure(call, refusalText(error));
    if (!output) throw error;
  }
  return output as ToolOutput;
}

/** Records a call that cannot be made, and gives the message that tells the model. */
function refuseInvalid(calls: ToolCalls, call: ToolCall, why: string): ToolOutput {
  calls.recordInvalid({ name: call.name, input: call.args }, why);
  return failure(call, why);
}

export function failure({ id = "", name }: ToolCall, content: string): ToolOutput {
  return new ToolMessage({ status: "error", name, tool_call_id: id, content });
}

/**
 * The tool, bound to the input that was decided, since a second parse need not give the same. It also passes on the
 * result as the function gave it, which LangChain turns into text.
 */
function pinned<Tool extends object>(
  calls: ToolCalls,
  tool: Tool,
  decided: ToolCall,
  input: unknown,
  onResult: (result: unknown) => void,
): Tool {
  const own = tool as Invokable;
  const isStructured = typeof own._call === "function";
  const bound: Invokable = Object.assign(Object.create(tool), {
    invoke(call: ToolCall, config?: unknown) {
      if (!isDeepStrictEqual(call.args, decided.args)) return refuseInvalid(calls, call, CHANGED);
      return own.invoke.call(isStructured ? bound : own, call, config);
    },
    async _call(_parsedAgain: unknown, ...rest: unknown[]) {
      const result = await own._call?.(input, ...rest);
      const isStream = Symbol.asyncIterator in Object(result);
      if (!isStream && !ToolMessage.isInstance(result))
        onResult(own.responseFormat === "content_and_artifact" ? (result as unknown[])?.[0] : result);
      return result;
    },
  });
  return bound as Tool;
}
