import type { InvalidToolCall, ToolCall } from "@langchain/core/messages";
import { getConfig, interrupt } from "@langchain/langgraph";
import type { HITLRequest, HITLResponse } from "langchain";
import type { Answer } from "../../../core/approvals/pauses.ts";
import { answerOf } from "../paused-calls.ts";
import type { ToolCalls, ToolRequest } from "../tool-calls.ts";
import { inputOf } from "./input.ts";
import { DECISIONS, isResumingReviewOf } from "./resuming.ts";

/** The answers to one interrupt. It is plain data, so a checkpoint can hold it. */
export type Review = readonly {
  readonly callId?: string;
  readonly pauseId: unknown;
  readonly answer: Answer | "lost";
}[];

const HOW_TO_APPROVE = 'To approve, resume with { decisions: [{ type: "approve" }] }.';

type Message = {
  type?: string;
  tool_calls?: ToolCall[];
  invalid_tool_calls?: InvalidToolCall[];
  tool_call_id?: string;
};
type State = { lg_tool_call?: ToolCall; messages?: Message[] };

/** The model's last message, and all after it. */
function lastTurnOf(input: unknown): Message[] {
  const messages: Message[] = Array.isArray(input) ? input : ((input as State).messages ?? []);
  const last = messages.findLastIndex(({ type }) => type === "ai");
  return last < 0 ? [] : messages.slice(last);
}

/** The calls that a `ToolNode` takes from its input: one that was sent to it, or those of the model's last message. */
export function callsIn(input: unknown): ToolCall[] {
  const sent = (input as State).lg_tool_call;
  if (sent) return [sent];
  const turn = lastTurnOf(input);
  const answered = new Set(turn.map((message) => message.tool_call_id));
  return turn[0]?.tool_calls?.filter(({ id }) => !id || !answered.has(id)) ?? [];
}

/** Calls whose input is not JSON never come to a tool. */
export function recordUnparsed(calls: ToolCalls, input: unknown): void {
  if ((input as State).lg_tool_call) return;
  for (const { name = "unnamed", args, error } of lastTurnOf(input)[0]?.invalid_tool_calls ?? [])
    calls.recordInvalid({ name, input: args }, `Its input could not be read. ${error ?? ""}`.trim());
}

/** Interrupts once for all the calls that need a person, and on resume gives the answers. */
export async function review(
  calls: ToolCalls,
  toolCalls: readonly ToolCall[],
  toolCalled: (name: string) => object | undefined,
): Promise<Review> {
  // The namespace names the running task, which is the same one after a resume.
  const idOf = (call: ToolCall): unknown => [getConfig()?.configurable?.checkpoint_ns, call.id];
  const requestOf = (call: ToolCall, input?: unknown): ToolRequest => ({
    id: idOf(call),
    callId: call.id,
    name: call.name,
    input,
  });
  const pause = async (call: ToolCall): Promise<string | undefined> => {
    const parsed = await inputOf(call, toolCalled(call.name));
    return "input" in parsed ? calls.pause(requestOf(call, parsed.input)) : undefined;
  };

  // Answers are matched by position, so a resumed task keeps to the questions of its first pass.
  const earlier = await Promise.all(toolCalls.map((call) => calls.paused.find(requestOf(call))));
  // Without the questions, a no cannot be matched to its call, which the rules may allow here.
  if (!earlier.some(Boolean) && (await isResumingReviewOf(toolCalls)))
    return toolCalls.map((call) => ({ callId: call.id, pauseId: idOf(call), answer: "lost" }));
  const questions = earlier.some(Boolean)
    ? earlier.map((each) => each?.reason)
    : await Promise.all(toolCalls.map(pause));
  const asked = toolCalls.flatMap((call, index) => {
    const description = questions[index];
    return description ? [{ call, description, stored: earlier[index]?.answer }] : [];
  });
  if (asked.length === 0) return [];

  const response = interrupt<HITLRequest, Partial<HITLResponse> | undefined>({
    actionRequests: asked.map(({ call: { name, args }, description }) => ({ name, args, description })),
    reviewConfigs: asked.map(({ call }) => ({ actionName: call.name, allowedDecisions: DECISIONS })),
  });
  // An answer that is there before its question was given to another one: in another session, or too long ago.
  if (!earlier.some(Boolean)) for (const { call } of asked) await calls.paused.withdraw(requestOf(call));
  return asked.map(({ call, stored }, index) => {
    const decision = response?.decisions?.[index];
    const isClear = decision?.type === "approve" || decision?.type === "reject";
    const unclear = (!decision && stored) || { approved: false, reason: HOW_TO_APPROVE };
    return {
      callId: call.id,
      pauseId: idOf(call),
      answer: isClear ? answerOf(decision.type === "approve", decision) : unclear,
    };
  });
}
