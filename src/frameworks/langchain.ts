import { type ToolCall, ToolMessage } from "@langchain/core/messages";
import { type StructuredToolInterface, tool } from "@langchain/core/tools";
import { interopSafeParseAsync, isInteropZodSchema } from "@langchain/core/utils/types";
import { type Command, getConfig, interrupt, type LangGraphRunnableConfig } from "@langchain/langgraph";
import { ToolNode } from "@langchain/langgraph/prebuilt";
import { type AgentMiddleware, createMiddleware, type HITLRequest, type HITLResponse } from "langchain";
import type { Guard } from "../guard/guard.ts";
import { readyTool } from "./ready-tool.ts";
import { type AdapterOptions, type Answer, refusalText, ToolCalls, type ToolRequest } from "./tool-calls.ts";

type Outcome = ToolMessage | Command;

/**
 * Guards every tool of an agent from `createAgent`. A call that needs a person interrupts the run in the form of
 * LangChain's own human-in-the-loop middleware, which needs a checkpointer.
 *
 * @example createAgent({ model, checkpointer, middleware: [guardMiddleware(guard, { ready: true })] });
 */
export function guardMiddleware(guard: Guard, options: AdapterOptions = {}): AgentMiddleware {
  const calls = new ToolCalls(guard, options);
  return createMiddleware({
    name: "Ambit",
    tools: readyFor(guard, calls),
    async wrapToolCall(step, handler) {
      const request = await requestOf(step.toolCall, step.tool);
      const [answer] = await review(calls, [request]);
      return calls.runOr(request, answer, () => handler(step), refusalOf(step.toolCall));
    },
  });
}

/**
 * A `ToolNode` for a graph of your own. A node starts over when it is resumed, so this one asks about all of a
 * message's calls before it runs any.
 */
export function guardedToolNode(
  guard: Guard,
  options: AdapterOptions & { readonly tools?: readonly StructuredToolInterface[] },
): ToolNode {
  const own = options.tools ?? [];
  const calls = new ToolCalls(
    guard,
    options,
    own.map(({ name }) => name),
  );
  return new GuardedToolNode([...own, ...readyFor(guard, calls)], calls);
}

class GuardedToolNode extends ToolNode {
  readonly #calls: ToolCalls;
  readonly #answers = new WeakMap<ToolCall, Answer | undefined>();

  constructor(tools: StructuredToolInterface[], calls: ToolCalls) {
    super(tools);
    this.#calls = calls;
  }

  protected override async run(input: unknown, config: LangGraphRunnableConfig): Promise<unknown> {
    const toolCalls = callsIn(input);
    const answers = await review(this.#calls, await Promise.all(toolCalls.map((call) => this.#requestOf(call))));
    for (const [index, call] of toolCalls.entries()) this.#answers.set(call, answers[index]);
    return super.run(input, config);
  }

  protected override async runTool(call: ToolCall, config: LangGraphRunnableConfig, state: unknown): Promise<Outcome> {
    const work = (): Promise<Outcome> => super.runTool(call, config, state);
    return this.#calls.runOr(await this.#requestOf(call), this.#answers.get(call), work, refusalOf(call));
  }

  #requestOf(call: ToolCall): Promise<ToolRequest> {
    return requestOf(
      call,
      this.tools.find(({ name }) => name === call.name),
    );
  }
}

/** The calls that a `ToolNode` takes from its input: one that was sent to it, or those of the model's last message. */
function callsIn(input: unknown): ToolCall[] {
  type Message = { tool_calls?: ToolCall[]; tool_call_id?: string };
  const state = input as { lg_tool_call?: ToolCall; messages?: Message[] };
  if (state.lg_tool_call) return [state.lg_tool_call];
  const messages: Message[] = Array.isArray(input) ? input : (state.messages ?? []);
  const answered = new Set(messages.map((message) => message.tool_call_id ?? ""));
  return (
    messages.findLast((message) => message.tool_calls)?.tool_calls?.filter(({ id }) => !id || !answered.has(id)) ?? []
  );
}

function readyFor(guard: Guard, calls: ToolCalls): StructuredToolInterface[] {
  return calls.ready.map((name) => {
    const { description, parameters, execute } = readyTool(guard, name);
    const run = (input: unknown, config?: { signal?: AbortSignal }): Promise<string> =>
      execute(input as never, { abortSignal: config?.signal }).catch(refusalText);
    return tool(run, { name, description, schema: parameters });
  });
}

/** The call with its arguments as the tool will get them, after its schema's defaults and transforms. */
async function requestOf({ id, name, args }: ToolCall, called: object | undefined): Promise<ToolRequest> {
  const schema = called && "schema" in called ? called.schema : undefined;
  const parsed = isInteropZodSchema(schema) ? await interopSafeParseAsync(schema, args) : undefined;
  // The namespace names the running task, which is the same one after a resume.
  return { id: `${getConfig()?.configurable?.checkpoint_ns} ${id}`, name, input: parsed?.success ? parsed.data : args };
}

/** Interrupts once for all the calls that need a person. On resume, gives the answer for each of those. */
async function review(calls: ToolCalls, requests: readonly ToolRequest[]): Promise<(Answer | undefined)[]> {
  let questions = requests.map((request) => calls.questionAsked(request));
  // Answers are matched by position, so a resumed task keeps to the questions of its first pass.
  if (!questions.some(Boolean)) questions = await Promise.all(requests.map((request) => calls.pause(request)));
  const asked = requests.flatMap(({ name, input }, index) => {
    const description = questions[index];
    return description === undefined ? [] : [{ name, args: input as ToolCall["args"], description }];
  });
  if (asked.length === 0) return [];

  const response = interrupt<HITLRequest, Partial<HITLResponse> | undefined>({
    actionRequests: asked,
    reviewConfigs: asked.map(({ name }) => ({ actionName: name, allowedDecisions: ["approve", "reject"] })),
  });
  const decisions = [...(response?.decisions ?? [])];
  return questions.map((question) => {
    if (question === undefined) return undefined;
    const decision = decisions.shift();
    const why =
      decision?.type === "reject" ? decision.message : 'To approve, resume with { decisions: [{ type: "approve" }] }.';
    return { approved: decision?.type === "approve", why };
  });
}

function refusalOf({ id = "", name }: ToolCall): (content: string) => ToolMessage {
  return (content) => new ToolMessage({ status: "error", name, tool_call_id: id, content });
}
