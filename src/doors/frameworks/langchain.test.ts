import { AIMessage } from "@langchain/core/messages";
import { Command, interrupt, MemorySaver, MessagesAnnotation, START, StateGraph } from "@langchain/langgraph";
import { createAgent, createMiddleware, FakeToolCallingModel, tool } from "langchain";
import { expect, test, vi } from "vitest";
import { z } from "zod";
import { guardIn, recordsIn } from "../../../test/support/guard.ts";
import { testWorld } from "../../../test/support/world.ts";
import { guardedToolNode, guardMiddleware } from "./langchain.ts";

const thread = { configurable: { thread_id: "1" } };

async function deleting(paths, tools = []) {
  const world = testWorld({ policy: { version: 1, ask: { delete: ["."] } }, files: { a: "", b: "" } });
  const calls = paths.map((path) => ({ id: path, name: "delete", args: { path } }));
  const agent = createAgent({
    model: new FakeToolCallingModel({ toolCalls: [calls, []] }),
    tools,
    checkpointer: new MemorySaver(),
    middleware: [guardMiddleware(await guardIn(world), { ready: true })],
  });
  await agent.invoke({ messages: [{ role: "user", content: "go" }] }, thread);
  return { world, resume: (resume) => agent.invoke(new Command({ resume }), thread) };
}

test("one yes does not answer two questions", async () => {
  const { world, resume } = await deleting(["a", "b"]);
  await resume({ decisions: [{ type: "approve" }] });
  expect(["a", "b"].filter(world.exists)).toEqual(["b"]);
});

test.each([true, "yes", { decisions: [] }, { decisions: [{ type: "edit" }] }])(
  "the answer %j is a no",
  async (answer) => {
    const { world, resume } = await deleting(["a"]);
    const { messages } = await resume(answer);
    expect([world.exists("a"), messages.find(({ type }) => type === "tool").content]).toEqual([
      true,
      expect.stringContaining("To approve"),
    ]);
  },
);

test("a tool cannot pass for a ready one by its name", async () => {
  const run = vi.fn();
  await expect(deleting(["a"], [tool(run, { name: "delete", schema: z.object({}) })])).rejects.toThrow("delete");
  expect(run).not.toHaveBeenCalled();
});

async function paying(schema, ...middleware) {
  const world = testWorld({ policy: { version: 1, allow: { tool: [{ match: "pay", when: "input.amount < 100" }] } } });
  const pay = vi.fn(() => "paid");
  const { messages } = await createAgent({
    model: new FakeToolCallingModel({ toolCalls: [[{ id: "1", name: "pay", args: { amount: 40 } }], []] }),
    tools: [tool(pay, { name: "pay", schema })],
    middleware: [guardMiddleware(await guardIn(world)), ...middleware],
  }).invoke({ messages: [{ role: "user", content: "go" }] });
  const told = messages.find(({ type }) => type === "tool").content;
  return { paid: pay.mock.calls.map(([input]) => input), told, records: await recordsIn(world) };
}

test("a schema that gives something else each time cannot change what was decided", async () => {
  let parses = 0;
  const { paid, records } = await paying(z.object({ amount: z.number().overwrite((amount) => amount + parses++) }));
  expect(paid).toEqual([records[0].details.input]);
});

test("a later middleware cannot change what was decided", async () => {
  const wrapToolCall = (step, handler) => handler({ ...step, toolCall: { ...step.toolCall, args: { amount: 4000 } } });
  const { paid, told } = await paying(
    z.object({ amount: z.number() }),
    createMiddleware({ name: "Later", wrapToolCall }),
  );
  expect([paid, told]).toEqual([[], expect.stringContaining("Put guardMiddleware after it")]);
});

test("input that fails a JSON Schema is a refusal, and is not counted as a call", async () => {
  const { paid, records } = await paying({ type: "object", properties: { amount: { type: "string" } } });
  expect([paid, records]).toMatchObject([
    [],
    [{ result: "denied", details: { reason: expect.stringContaining("string") } }],
  ]);
});

test("a call whose input is not JSON is on record", async () => {
  const world = testWorld({ policy: { version: 1 } });
  const message = new AIMessage({ content: "", invalid_tool_calls: [{ name: "pay", args: "{", error: "Malformed" }] });
  await guardedToolNode(await guardIn(world), {}).invoke({ messages: [message] });
  expect(await recordsIn(world)).toMatchObject([{ target: "pay", result: "denied", details: { input: "{" } }]);
});

test("a no holds where its question is unknown and the rules allow the call, and the next call is decided anew", async () => {
  const pay = vi.fn(() => "paid");
  const checkpointer = new MemorySaver();
  const call = (id) => [{ id, name: "pay", args: { id } }];
  const model = new FakeToolCallingModel({ toolCalls: [call("first"), call("second"), []] });
  const agentWith = async (rules) =>
    createAgent({
      model,
      checkpointer,
      tools: [tool(pay, { name: "pay", schema: z.object({ id: z.string() }) })],
      middleware: [guardMiddleware(await guardIn(testWorld({ policy: { version: 1, ...rules } })))],
    });
  await (await agentWith({ ask: { tool: ["pay"] } })).invoke({ messages: [{ role: "user", content: "go" }] }, thread);
  const resume = { decisions: [{ type: "reject" }] };
  await (await agentWith({ allow: { tool: ["pay"] } })).invoke(new Command({ resume }), thread);
  expect(pay.mock.calls.map(([input]) => input)).toEqual([{ id: "second" }]);
});

/** Pauses a graph's call of `pay` under one policy, and says no under one that allows it and has not seen the pause. */
async function rejectedElsewhere(rules, pay, isNested) {
  const checkpointer = new MemorySaver();
  const graphOf = (node) => new StateGraph(MessagesAnnotation).addNode("step", node).addEdge(START, "step");
  const graphWith = async (policy) => {
    const tools = [tool(pay, { name: "pay", schema: z.object({}) })];
    const node = guardedToolNode(await guardIn(testWorld({ policy })), { tools });
    return graphOf(isNested ? graphOf(node).compile() : node).compile({ checkpointer });
  };
  const message = new AIMessage({ content: "", tool_calls: [{ id: "1", name: "pay", args: {} }] });
  await (await graphWith(rules)).invoke({ messages: [message] }, thread);
  const resume = { decisions: [{ type: "reject" }] };
  const { messages } = await (await graphWith({ allow: { tool: ["pay"] } })).invoke(new Command({ resume }), thread);
  return messages.at(-1).content;
}

test.each([false, true])("such a no holds in a ToolNode too (in a subgraph: %s)", async (isNested) => {
  expect(await rejectedElsewhere({ ask: { tool: ["pay"] } }, () => "paid", isNested)).toContain("does not cover");
});

test("the answer to a tool's own interrupt goes to that tool", async () => {
  const pay = () => interrupt({ actionRequests: [{ name: "inner", args: {} }] }).decisions[0].type;
  expect(await rejectedElsewhere({ allow: { tool: ["pay"] } }, pay, false)).toBe("reject");
});
