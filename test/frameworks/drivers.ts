// Each driver runs a real framework on its own mock model, which makes `calls` in one turn and then stops.
// `start` and `resume` give { results, paused }: what the model was told, and the paused run as plain JSON.
import { appendFileSync } from "node:fs";
import { z } from "zod";

/** An unguarded tool that notes each run. Its schema trims, so its input is not quite what the model sent. */
const remover = (journal) => ({
  name: "remove",
  description: "Deletes a file",
  schema: z.object({ path: z.string().trim() }),
  run({ path }) {
    appendFileSync(journal, `${path}\n`);
    return `removed ${path}`;
  },
});

const numbered = (calls) => calls.map((call, index) => ({ id: `call-${index}`, ...call }));

async function ai({ guard, journal, effects }) {
  const { generateText, isStepCount, tool } = await import("ai");
  const { MockLanguageModelV4 } = await import("ai/test");
  const { guardTools } = await import("../../src/doors/frameworks/ai.ts");
  const { description, schema, run } = remover(journal);
  const tools = { remove: tool({ description, inputSchema: schema, execute: run }) };
  const usage = { inputTokens: {}, outputTokens: {} };

  async function turn(messages, calls) {
    const parts = calls.map(({ id, name, input }) => ({
      type: "tool-call",
      toolCallId: id,
      toolName: name,
      input: JSON.stringify(input),
    }));
    const last = { content: [{ type: "text", text: "done" }], finishReason: { unified: "stop" }, usage, warnings: [] };
    const first = { ...last, content: parts, finishReason: { unified: "tool-calls" } };
    const model = new MockLanguageModelV4({ doGenerate: calls.length > 0 ? [first, last] : [last] });
    const guarded = guardTools(guard, { tools, effects: { remove: effects }, ready: true });
    const result = await generateText({ model, messages, stopWhen: isStepCount(3), ...guarded });
    const asked = result.content
      .filter(({ type }) => type === "tool-approval-request")
      .map(({ approvalId }) => approvalId);
    const told = model.doGenerateCalls.at(-1).prompt.filter(({ role }) => role === "tool");
    return {
      results: JSON.stringify(told),
      paused: asked.length > 0 ? { messages: [...messages, ...result.responseMessages], asked } : undefined,
    };
  }

  return {
    start: (calls) => turn([{ role: "user", content: "go" }], numbered(calls)),
    resume({ messages, asked }, answers) {
      const content = asked.map((approvalId, index) => ({
        type: "tool-approval-response",
        approvalId,
        approved: answers[index],
      }));
      return turn([...messages, { role: "tool", content }], []);
    },
  };
}

async function openAiAgents({ guard, journal, effects }) {
  const { Agent, Runner, RunState } = await import("@openai/agents");
  const { assistantMessage, functionCall, ScriptedModel } = await import("@openai/agents/testing");
  const { guardedTool, readyTools } = await import("../../src/doors/frameworks/openai-agents.ts");
  const { name, description, schema, run } = remover(journal);
  const tools = [
    guardedTool(guard, { name, description, parameters: schema, execute: run }, effects),
    ...readyTools(guard),
  ];

  async function turn(script, inputFor) {
    const model = new ScriptedModel([...script, [assistantMessage("done")]]);
    const agent = new Agent({ name: "test", model, tools });
    const result = await new Runner({ tracingDisabled: true }).run(agent, await inputFor(agent));
    const told = [model.lastCall?.request.input ?? []].flat().filter(({ type }) => type === "function_call_result");
    return {
      results: JSON.stringify(told),
      paused: result.interruptions.length > 0 ? result.state.toString() : undefined,
    };
  }

  return {
    start: (calls) =>
      turn([numbered(calls).map(({ id, name, input }) => functionCall(name, input, { callId: id }))], () => "go"),
    resume: (paused, answers) =>
      turn([], async (agent) => {
        const state = await RunState.fromString(agent, paused);
        for (const [index, item] of state.getInterruptions().entries())
          state[answers[index] ? "approve" : "reject"](item);
        return state;
      }),
  };
}

/** `build` makes the graph from a model, a checkpointer and the adapter's options. */
const onLangGraph = (build) =>
  async function langGraph({ guard, journal, effects }) {
    const { Command, MemorySaver } = await import("@langchain/langgraph");
    const { fakeModel } = await import("@langchain/core/testing");
    const { AIMessage, tool } = await import("langchain");
    const { name, description, schema, run } = remover(journal);
    const options = { tools: [tool(run, { name, description, schema })], effects: { remove: effects }, ready: true };

    async function turn(input, calls, saved) {
      const model = fakeModel();
      if (calls.length > 0) model.respondWithTools(calls.map(({ id, name, input }) => ({ id, name, args: input })));
      const checkpointer = new MemorySaver();
      const asBytes = (_key, value) => (value?.bytes ? new Uint8Array(value.bytes) : value);
      if (saved) Object.assign(checkpointer, JSON.parse(saved, asBytes));
      const graph = await build(guard, model.respond(new AIMessage("done")), checkpointer, options);
      const state = await graph.invoke(input, { configurable: { thread_id: "1" } });
      const { storage, writes } = checkpointer;
      const asList = (_key, value) => (value instanceof Uint8Array ? { bytes: [...value] } : value);
      const asked = state.__interrupt__?.map(({ id, value }) => [id, value.actionRequests.length]);
      return {
        results: JSON.stringify(state.messages.filter(({ type }) => type === "tool").map(({ content }) => content)),
        paused: asked && { saved: JSON.stringify({ storage, writes }, asList), asked },
      };
    }

    return {
      start: (calls) => turn({ messages: [{ role: "user", content: "go" }] }, numbered(calls)),
      resume({ saved, asked }, answers) {
        const decisions = answers.map((yes) => ({ type: yes ? "approve" : "reject" }));
        const resume = Object.fromEntries(asked.map(([id, count]) => [id, { decisions: decisions.splice(0, count) }]));
        return turn(new Command({ resume }), [], saved);
      },
    };
  };

export const DRIVERS = {
  "Vercel AI SDK": ai,
  "OpenAI Agents": openAiAgents,
  LangChain: onLangGraph(async (guard, model, checkpointer, { tools, ...options }) => {
    const { createAgent } = await import("langchain");
    const { guardMiddleware } = await import("../../src/doors/frameworks/langchain.ts");
    return createAgent({ model, tools, checkpointer, middleware: [guardMiddleware(guard, options)] });
  }),
  LangGraph: onLangGraph(async (guard, model, checkpointer, options) => {
    const { MessagesAnnotation, START, StateGraph } = await import("@langchain/langgraph");
    const { toolsCondition } = await import("@langchain/langgraph/prebuilt");
    const { guardedToolNode } = await import("../../src/doors/frameworks/langchain.ts");
    return new StateGraph(MessagesAnnotation)
      .addNode("model", async ({ messages }) => ({ messages: [await model.invoke(messages)] }))
      .addNode("tools", guardedToolNode(guard, options))
      .addEdge(START, "model")
      .addConditionalEdges("model", toolsCondition)
      .addEdge("tools", "model")
      .compile({ checkpointer });
  }),
};
