import { AIMessage, type ToolCall } from "@langchain/core/messages";
import { type StructuredToolInterface, tool } from "@langchain/core/tools";
import type { LangGraphRunnableConfig } from "@langchain/langgraph";
import { ToolNode } from "@langchain/langgraph/prebuilt";
import { type AgentMiddleware, createMiddleware } from "langchain";
import { suggestion } from "../../core/model/text.ts";
import type { Guard } from "../library/guard.ts";
import { carryOut, failure, type ToolOutput } from "./langchain/carry-out.ts";
import { callsIn, type Review, recordUnparsed, review } from "./langchain/review.ts";
import { readyTool } from "./ready-tool.ts";
import { type AdapterOptions, refusalText, ToolCalls } from "./tool-calls.ts";

/**
 * Guards every tool of an agent from `createAgent`. A call that needs a person interrupts the run in the form of
 * LangChain's own human-in-the-loop middleware, which needs a checkpointer. Put it last: a call whose arguments change
 * after it is refused. A decision takes `by` and `message` for the record. After `ambit approve`, resume with
 * `decisions: []`.
 *
 * @example createAgent({ model, checkpointer, middleware: [guardMiddleware(guard, { ready: true })] });
 */
export function guardMiddleware(guard: Guard, options: AdapterOptions = {}): AgentMiddleware {
  const calls = new ToolCalls(guard, options);
  const tools = readyFor(guard, calls);
  // `afterModel` is not given the agent's tools, whose schemas it needs.
  const offered = new Map<unknown, object>();
  return createMiddleware({
    name: "Ambit",
    tools,
    wrapModelCall(step, handler) {
      for (const each of step.tools) offered.set(each.name, each);
      for (const each of step.tools) calls.checkArguments(String(each.name), each);
      calls.warnOfMisspeltRules([...offered.keys()].map(String));
      return handler(step);
    },
    // Each call runs as a task of its own, and one resume answers the interrupts of all tasks. So they are asked here.
    async afterModel(state) {
      const ambit = await review(calls, callsIn(state), (name) => offered.get(name));
      recordUnparsed(calls, state);
      const message = state.messages.findLast(AIMessage.isInstance);
      if (!message || ambit.length === 0) return undefined;
      message.response_metadata = { ...message.response_metadata, ambit };
      return { messages: [message] };
    },
    async wrapToolCall(step, handler) {
      if (!tools.some((ready) => ready === step.tool)) calls.mustNotBeReady(step.toolCall.name);
      const reviewed = step.state.messages.findLast(AIMessage.isInstance)?.response_metadata.ambit as
        | Review
        | undefined;
      return carryOut(calls, step.toolCall, step.tool, reviewed, async (tool) => handler({ ...step, tool }));
    },
  });
}

/** A `ToolNode` for your own graph. A resumed node starts over, so it asks about all calls before it runs any. */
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
  /** By call, because runs of different threads overlap. */
  readonly #reviews = new WeakMap<ToolCall, Review>();

  constructor(tools: StructuredToolInterface[], calls: ToolCalls) {
    super(tools);
    this.#calls = calls;
    for (const each of tools) calls.checkArguments(each.name, each);
    calls.warnOfMisspeltRules(tools.map(({ name }) => name));
  }

  protected override async run(input: unknown, config: LangGraphRunnableConfig): Promise<unknown> {
    const toolCalls = callsIn(input);
    const known = toolCalls.filter(({ name }) => this.#toolCalled(name));
    const answers = await review(this.#calls, known, this.#toolCalled);
    recordUnparsed(this.#calls, input);
    for (const call of toolCalls) this.#reviews.set(call, answers);
    return super.run(input, config);
  }

  protected override async runTool(
    call: ToolCall,
    config: LangGraphRunnableConfig,
    state: unknown,
  ): Promise<ToolOutput> {
    const called = this.#toolCalled(call.name);
    if (!called) {
      const names = this.tools.map(({ name }) => name);
      const why = `There is no tool "${call.name}". ${suggestion(call.name, names)}`;
      this.#calls.recordUnknown({ name: call.name, input: call.args }, why);
      return failure(call, why);
    }
    // The node looks a tool up in its own list, so it is lent one that holds only the tool to use.
    const work = (tool: object): Promise<ToolOutput> =>
      super.runTool.call(Object.create(this, { tools: { value: [tool] } }), call, config, state);
    return carryOut(this.#calls, call, called, this.#reviews.get(call), work);
  }

  readonly #toolCalled = (name: string): object | undefined => this.tools.find((each) => each.name === name);
}

function readyFor(guard: Guard, calls: ToolCalls): StructuredToolInterface[] {
  return calls.ready.map((name) => {
    const { description, parameters, execute } = readyTool(guard, name);
    const run = (input: unknown, config?: { signal?: AbortSignal }): Promise<string> =>
      execute(input as never, { abortSignal: config?.signal }).catch(refusalText);
    return tool(run, { name, description, schema: parameters });
  });
}
