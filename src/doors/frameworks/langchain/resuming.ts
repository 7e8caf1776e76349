// LangGraph has no public way to ask what a task is resumed from, so this reads its internals.
import { isDeepStrictEqual } from "node:util";
import type { ToolCall } from "@langchain/core/messages";
import { type BaseCheckpointSaver, getConfig, INTERRUPT, type Interrupt } from "@langchain/langgraph";
import type { HITLRequest } from "langchain";

export const DECISIONS: ("approve" | "reject")[] = ["approve", "reject"];

/** Whether the running task has an answer to Ambit's question about these calls, and not to a tool's own interrupt. */
export async function isResumingReviewOf(toolCalls: readonly ToolCall[]): Promise<boolean> {
  const { configurable = {} } = getConfig() ?? {};
  const { resume = [], nullResume } = configurable.__pregel_scratchpad ?? {};
  if (resume.length === 0 && nullResume === undefined) return false;
  const isOnACall = ({ actionName, allowedDecisions }: HITLRequest["reviewConfigs"][number]): boolean =>
    toolCalls.some(({ name }) => name === actionName) && isDeepStrictEqual(allowedDecisions, DECISIONS);
  return (await interruptsOfTask(configurable)).some(({ value }) => value?.reviewConfigs?.some?.(isOnACall));
}

async function interruptsOfTask(task: Record<string, unknown>): Promise<Interrupt<Partial<HITLRequest> | undefined>[]> {
  // A task's namespace is that of its graph with one more part.
  const namespace = String(task.checkpoint_ns).split("|").slice(0, -1).join("|");
  const id = (task.checkpoint_map as Record<string, string>)[namespace];
  const saved = await (task.__pregel_checkpointer as BaseCheckpointSaver | undefined)?.getTuple({
    configurable: { ...task, checkpoint_ns: namespace, checkpoint_id: id },
  });
  return (saved?.pendingWrites ?? []).flatMap(([taskId, channel, written]) =>
    taskId === task.__pregel_task_id && channel === INTERRUPT ? (written as Interrupt) : [],
  );
}
