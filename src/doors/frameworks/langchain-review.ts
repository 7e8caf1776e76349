import { type ToolCall, ToolMessage } from "@langchain/core/messages";
import { interopSafeParseAsync, isInteropZodSchema } from "@langchain/core/utils/types";
import { type Command, getConfig, interrupt } from "@langchain/langgraph";
import type { HITLRequest, HITLResponse } from "langchain";
import type { Answer, ToolCalls } from "./tool-calls.ts";

export type ToolOutput = ToolMessage | Command;

/** The answers to one interrupt. It is plain data, so a checkpoint can hold it. */
export type Review = readonly { readonly callId?: string; readonly pauseId: unknown; readonly answer: Answer }[];

const HOW_TO_APPROVE = 'To approve, resume with { decisions: [{ type: "approve" }] }.';

/** The calls that a `ToolNode` takes from its input: one that was sent to it, or those of the model's last message. */
export function callsIn(input: unknown): ToolCall[] {
  type Message = { type?: string; tool_calls?: ToolCall[]; tool_call_id?: string };
  const state = input as { lg_tool_call?: ToolCall; messages?: Message[] };
  if (state.lg_tool_call) return [state.lg_tool_call];
  const messages: Message[] = Array.isArray(input) ? input : (state.messages ?? []);
  const last = messages.findLastIndex(({ type }) => type === "ai");
  const answered = new Set(messages.slice(last).map((message) => message.tool_call_id));
  return messages[last]?.tool_calls?.filter(({ id }) => !id || !answered.has(id)) ?? [];
}

/** Interrupts once for all the calls that need a person, and on resume gives the answers. */
export async function review(
  calls: ToolCalls,
  toolCalls: readonly ToolCall[],
  toolCalled: (name: string) => object | undefined,
): Promise<Review> {
  // The namespace names the running task, which is the same one after a resume.
  const idOf = (call: ToolCall): unknown => [getConfig()?.configurable?.checkpoint_ns, call.id];
  const pause = async (call: ToolCall): Promise<string | undefined> =>
    calls.pause({ id: idOf(call), name: call.name, input: await inputOf(call, toolCalled(call.name)) });

  let questions = toolCalls.map((call) => calls.questionAsked(idOf(call)));
  // Answers are matched by position, so a resumed task keeps to the questions of its first pass.
  if (!questions.some(Boolean)) questions = await Promise.all(toolCalls.map(pause));
  const asked = toolCalls.flatMap((call, index) => (questions[index] ? [{ call, description: questions[index] }] : []));
  if (asked.length === 0) return [];

  const response = interrupt<HITLRequest, Partial<HITLResponse> | undefined>({
    actionRequests: asked.map(({ call: { name, args }, description }) => ({ name, args, description })),
    reviewConfigs: asked.map(({ call }) => ({ actionName: call.name, allowedDecisions: ["approve", "reject"] })),
  });
  return asked.map(({ call }, index) => {
    const decision = response?.decisions?.[index];
    const why = decision?.type === "reject" ? decision.message : HOW_TO_APPROVE;
    return { callId: call.id, pauseId: idOf(call), answer: { approved: decision?.type === "approve", why } };
  });
}

/** Runs a call as far as the policy and the review let it. A refusal becomes the tool's message. */
export async function carryOut(
  calls: ToolCalls,
  call: ToolCall,
  called: object | undefined,
  reviewed: Review | undefined,
  work: () => Promise<ToolOutput>,
): Promise<ToolOutput> {
  const { id = "", name } = call;
  const { pauseId, answer } = reviewed?.findLast(({ callId }) => callId === call.id) ?? {};
  const refusal = (content: string): ToolOutput =>
    new ToolMessage({ status: "error", name, tool_call_id: id, content });
  return calls.runOr({ id: pauseId, name, input: await inputOf(call, called) }, answer, work, refusal);
}

/** The arguments as the tool will get them, after its schema's defaults and transforms. */
async function inputOf({ args }: ToolCall, called: object | undefined): Promise<unknown> {
  const schema = called && "schema" in called ? called.schema : undefined;
  const parsed = isInteropZodSchema(schema) ? await interopSafeParseAsync(schema, args) : undefined;
  return parsed?.success ? parsed.data : args;
}
