import type { RunContext } from "@openai/agents";
import { requestOf, type ToolCalls } from "../tool-calls.ts";
import type { RunningAgent } from "./approvals.ts";

interface Announced {
  readonly calls: ToolCalls;
  readonly name: string;
  readonly input: unknown;
}

/** For each run, by id: the calls that the SDK has asked about, and that have not come to the guard to be run. */
const announced = new WeakMap<RunContext, Map<string, Announced>>();
const watched = new WeakSet<RunningAgent>();

export function noteAnnounced(context: RunContext, callId: string, call: Announced): void {
  announced.set(context, (announced.get(context) ?? new Map()).set(callId, call));
}

export function noteArrived(context: RunContext | undefined, callId: string): void {
  if (context) announced.get(context)?.delete(callId);
}

/** The SDK tells a tool nothing of input that fails its schema. Such a call ends without having arrived. */
export function watchForInvalid(agent: RunningAgent): void {
  if (watched.has(agent)) return;
  watched.add(agent);
  agent.on("agent_tool_end", (context, _tool, output, { toolCall }) => {
    const callId = toolCall.type === "function_call" ? toolCall.callId : "";
    const call = announced.get(context)?.get(callId);
    if (!call) return;
    noteArrived(context, callId);
    call.calls.recordInvalid(call, `The SDK did not run it. ${output}`);
    call.calls.paused.withdraw(requestOf(callId, call.name, call.input)).catch(() => undefined);
  });
}
