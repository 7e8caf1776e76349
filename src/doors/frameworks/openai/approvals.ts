import type { ComputerTool, FunctionTool, RunContext, Tool } from "@openai/agents";
import type { Answer } from "../../../core/approvals/pauses.ts";
import type { ToolCalls, ToolRequest } from "../tool-calls.ts";

export type RunningAgent = Parameters<FunctionTool["isEnabled"]>[1];
export type ComputerAction = Parameters<ComputerTool["needsApproval"]>[1];

/** A model's call that is about to run. */
export interface Started {
  readonly callId: string;
  /** What a person said, if the call was paused. */
  readonly answer: Answer | undefined;
  /** The actions of a computer call. */
  readonly actions: readonly ComputerAction[];
}

/** The parts of the SDK's three kinds of local call that are read here. */
interface LocalCall {
  readonly callId?: string;
  readonly action?: ComputerAction;
  readonly actions?: readonly ComputerAction[];
  readonly operation?: object;
}

const LOCAL_TYPES = ["shell", "apply_patch", "computer"];
/** The tools that are guarded, or were warned of. */
const seen = new WeakSet<Tool>();

/** The rejections of each run that are on record, since a run keeps them to its end. */
const recorded = new WeakMap<RunContext, Set<string>>();

/** The SDK tells a tool nothing of a no, but asks before each turn whether a function tool is enabled. */
export async function recordRejections({ paused }: ToolCalls, context: RunContext, name: string): Promise<void> {
  const { rejected, messages } = context.toJSON().approvals[name] ?? {};
  for (const id of Array.isArray(rejected) ? rejected : []) {
    const done = recorded.get(context) ?? new Set();
    if (done.has(id)) continue;
    recorded.set(context, done.add(id));
    for (const pause of await paused.byAlias([id, name]))
      await paused.reject(pause, { approved: false, reason: messages?.[id] });
  }
}

/** Someone who guards an agent's other tools may take these for guarded too. */
export function warnOfUnguarded({ name, tools }: RunningAgent): void {
  for (const tool of tools) {
    if (!LOCAL_TYPES.includes(tool.type) || seen.has(tool) || (tool.type === "shell" && !tool.shell)) continue;
    seen.add(tool);
    const text = `The tool "${tool.name}" of the agent "${name}" runs unguarded. Use localTools of ambit-guard/openai-agents.`;
    process.emitWarning(text, "AmbitWarning");
  }
}

/**
 * Links the local tools to the SDK's approvals. The SDK gives a shell, an editor or a computer no call id, so that is
 * taken from the agent's `agent_tool_start` event. A call whose start was not seen has no yes.
 */
export class Approvals {
  readonly calls: ToolCalls;
  readonly #tools = new Set<Tool>();
  readonly #watched = new WeakSet<RunningAgent>();
  /** By a call's action or operation. A computer is given only the run's context. */
  readonly #started = new WeakMap<object, Started>();

  constructor(calls: ToolCalls) {
    this.calls = calls;
  }

  add(tool: Tool): void {
    this.#tools.add(tool);
    seen.add(tool);
  }

  /** To be called before each turn, and before a stored run resumes. */
  async watch(context: RunContext, agent: RunningAgent): Promise<void> {
    for (const { name } of this.#tools) await recordRejections(this.calls, context, name);
    warnOfUnguarded(agent);
    if (this.#watched.has(agent)) return;
    this.#watched.add(agent);
    agent.on("agent_tool_start", (running, { name, type }, { toolCall }) => {
      if (![...this.#tools].some((tool) => tool.name === name && tool.type === type)) return;
      const { callId = "", action, actions, operation } = toolCall as LocalCall;
      const isApproved = running.isToolApproved({ toolName: name, callId });
      this.#started.set(type === "computer" ? running : (operation ?? action ?? toolCall), {
        callId,
        answer: isApproved ? { approved: true } : undefined,
        actions: actions?.length ? actions : action ? [action] : [],
      });
    });
  }

  started(key: object | undefined): Started {
    return (key && this.#started.get(key)) ?? { callId: "", answer: undefined, actions: [] };
  }

  /** Whether any part of a call needs a person. Each such part is paused, so that one yes covers them all. */
  async pause(callId: string, tool: string, parts: readonly ToolRequest[]): Promise<boolean> {
    let isPaused = false;
    for (const part of parts) if ((await this.calls.pause(part, [callId, tool])) !== undefined) isPaused = true;
    return isPaused;
  }
}

/** The application's own `needsApproval`, which can add a question but remove none. */
export async function isWished<Args extends unknown[]>(
  wish: boolean | ((...args: Args) => Promise<boolean>) | undefined,
  ...args: Args
): Promise<boolean> {
  return typeof wish === "function" ? wish(...args) : wish === true;
}
