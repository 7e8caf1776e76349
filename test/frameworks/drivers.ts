// Each driver runs a real framework on its own mock model, which makes `calls` in one turn and then stops.
// `start` and `resume` give { results, paused }: what the model was told, and the paused run as plain JSON.
// An answer is a boolean, or { approved, by, reason }, which goes the way that the framework has for it.
import { appendFileSync } from "node:fs";
import { z } from "zod";

/** An unguarded tool that notes each run. Its schema trims, so its input is not quite what the model sent. */
export const remover = (journal) => ({
  name: "remove",
  schema: z.object({ path: z.string().trim(), backup: z.string().nullish() }),
  run({ path }) {
    appendFileSync(journal, `${path}\n`);
    return `removed ${path}`;
  },
});

const numbered = (calls) => calls.map((call, index) => ({ id: `call-${index}`, ...call }));

const answerIn = (given) => (typeof given === "object" ? given : { approved: given });

async function ai({ guard, tools: own, effects }) {
  const { generateText, isStepCount, tool } = await import("ai");
  const { MockLanguageModelV4 } = await import("ai/test");
  const { guardTools } = await import("../../src/doors/frameworks/ai.ts");
  const tools = Object.fromEntries(
    own.map(({ name, schema, run }) => [name, tool({ inputSchema: schema, execute: run })]),
  );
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
    const guarded = guardTools(guard, { tools, effects, ready: true });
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
        ...answerIn(answers[index]),
      }));
      return turn([...messages, { role: "tool", content }], []);
    },
  };
}

async function openAiAgents({ guard, tools: own, effects }) {
  const { Agent, Runner, RunState } = await import("@openai/agents");
  const { assistantMessage, functionCall, ScriptedModel } = await import("@openai/agents/testing");
  const { answer, guardedTool, readyTools, runOptions } = await import("../../src/doors/frameworks/openai-agents.ts");
  const tools = [
    ...own.map(({ name, schema, run }) =>
      guardedTool(guard, { name, description: name, parameters: schema, execute: run }, effects?.[name]),
    ),
    ...readyTools(guard),
  ];

  async function turn(script, inputFor) {
    const model = new ScriptedModel([...script, [assistantMessage("done")]]);
    const agent = new Agent({ name: "test", model, tools });
    const result = await new Runner({ tracingDisabled: true }).run(agent, await inputFor(agent), runOptions(guard));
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
        for (const [index, item] of state.getInterruptions().entries()) {
          if (typeof answers[index] === "object") await answer(guard, state, item, answers[index]);
          else if (index in answers) state[answers[index] ? "approve" : "reject"](item);
        }
        return state;
      }),
  };
}

/** `build` makes the graph from a model, a checkpointer and the adapter's options. */
const onLangGraph = (build) =>
  async function langGraph({ guard, tools: own, effects }) {
    const { Command, MemorySaver } = await import("@langchain/langgraph");
    const { fakeModel } = await import("@langchain/core/testing");
    const { AIMessage, tool } = await import("langchain");
    const options = { tools: own.map(({ name, schema, run }) => tool(run, { name, schema })), effects, ready: true };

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
        const decisions = answers
          .map(answerIn)
          .map(({ approved, by, reason }) => ({ type: approved ? "approve" : "reject", by, message: reason }));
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

/**
 * Plays Claude Code's part towards the Agent SDK's options, so that the shared cases need not start it.
 * claude-agent-sdk.test.ts holds the real one to the same order of hooks. `paused` works only in this process.
 */
export async function claudeAgentSdk({ guard, tools, cwd, env }) {
  const { guardOptions } = await import("../../src/doors/frameworks/claude-agent-sdk.ts");
  const canUseTool = (_name, _input, { prompt }) => prompt();
  const options = guardOptions(guard, { canUseTool, env, settingSources: [] });
  const hook = (event, payload) =>
    options.hooks[event][0].hooks[0]({ hook_event_name: event, session_id: "s", cwd, ...payload });
  let turns = 0;

  async function use({ tool_name: name, tool_use_id: toolUseID, tool_input: given }, prompt) {
    const { schema, run } = tools.find((each) => each.name === name) ?? {};
    const parsed = schema?.safeParse(given);
    if (!parsed?.success) return parsed?.error.message ?? `No such tool available: ${name}`;
    const call = { tool_name: name, tool_use_id: toolUseID, tool_input: parsed.data };
    const { permissionDecision, permissionDecisionReason } = (await hook("PreToolUse", call)).hookSpecificOutput ?? {};
    if (permissionDecision === "deny") return permissionDecisionReason;
    const permission =
      permissionDecision === "ask" && (await options.canUseTool(name, parsed.data, { toolUseID, prompt }));
    if (permission?.behavior === "deny") return permission.message;
    try {
      const result = await run(permission?.updatedInput ?? parsed.data);
      await hook("PostToolUse", { ...call, tool_response: result });
      return result;
    } catch (error) {
      return error.message;
    }
  }

  async function finish(calls) {
    const made = await Promise.all(calls.map(async ({ call, result }) => ({ ...call, tool_response: await result })));
    await hook("PostToolBatch", { tool_calls: made });
    return { results: JSON.stringify(made.map(({ tool_response }) => tool_response)) };
  }

  return {
    async start(planned) {
      turns++;
      const calls = await Promise.all(
        numbered(planned).map(
          ({ id, name, input }) =>
            new Promise((stopped) => {
              const call = { tool_name: name, tool_use_id: `${turns}-${id}`, tool_input: input };
              const result = use(call, () => new Promise((reply) => stopped({ call, result, reply })));
              result.finally(() => stopped({ call, result }));
            }),
        ),
      );
      return calls.some(({ reply }) => reply) ? { paused: calls } : finish(calls);
    },
    resume(calls, answers) {
      const asked = calls.filter(({ reply }) => reply);
      for (const [index, { approved, by, reason }] of answers.map(answerIn).entries())
        asked[index].reply(
          approved ? { behavior: "allow", by, reason } : { behavior: "deny", by, message: reason ?? "rejected" },
        );
      return finish(calls);
    },
  };
}
