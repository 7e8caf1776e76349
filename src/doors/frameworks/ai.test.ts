import { Readable } from "node:stream";
import { convertToModelMessages, generateText, readUIMessageStream, streamText, ToolLoopAgent, tool } from "ai";
import { convertArrayToReadableStream, MockLanguageModelV4 } from "ai/test";
import { expect, test, vi } from "vitest";
import { z } from "zod";
import { guardIn, recordsIn } from "../../../test/support/guard.ts";
import { testWorld } from "../../../test/support/world.ts";
import { guardTools } from "./ai.ts";

const inputSchema = z.object({});
const guarding = async (options) =>
  guardTools(await guardIn(testWorld({ policy: { version: 1, allow: { tool: ["granted"] } } })), options);

function calling(toolName, input = "{}") {
  const call = { type: "tool-call", toolCallId: "1", toolName, input };
  const end = { finishReason: { unified: "tool-calls" }, usage: { inputTokens: {}, outputTokens: {} } };
  const stream = convertArrayToReadableStream([call, { type: "finish", ...end }]);
  return {
    model: new MockLanguageModelV4({ doGenerate: { content: [call], ...end }, doStream: { stream } }),
    prompt: "go",
  };
}

test("a tool that streams its result still does", async () => {
  async function* execute() {
    yield* ["half", "all"];
  }
  const guarded = await guarding({ tools: { granted: tool({ inputSchema, execute }) } });
  const outputs = [];
  for await (const part of streamText({ ...calling("granted"), ...guarded }).fullStream) {
    if (part.type === "tool-result") outputs.push(part.output);
  }
  expect(outputs).toEqual(["half", "all", "all"]);
});

test("a tool's own wish for approval is kept", async () => {
  const execute = vi.fn();
  const guarded = await guarding({ tools: { granted: tool({ inputSchema, execute, needsApproval: true }) } });
  const { content } = await generateText({ ...calling("granted"), ...guarded });
  expect([content.at(-1).type, execute.mock.calls]).toEqual(["tool-approval-request", []]);
});

test("a tool that was added beside the guarded ones is decided too", async () => {
  const execute = vi.fn();
  const { toolApproval } = await guarding({});
  const tools = { granted: tool({ inputSchema, execute }), other: tool({ inputSchema, execute }) };
  await generateText({ ...calling("other"), tools, toolApproval });
  expect(execute).not.toHaveBeenCalled();
  await generateText({ ...calling("granted"), tools, toolApproval });
  expect(execute).toHaveBeenCalledOnce();
});

test("a tool that cannot be guarded is refused at the start", async () => {
  const hosted = { type: "provider", isProviderExecuted: true, id: "any.search", args: {}, inputSchema };
  await expect(guarding({ tools: { hosted } })).rejects.toThrow("cannot stop it");
  await expect(guarding({ tools: { read: tool({ inputSchema }) }, ready: true })).rejects.toThrow("Two tools");
});

test("a streamed call that is approved in stored UI messages runs once, whatever the order of their keys", async () => {
  const world = testWorld({ policy: { version: 1, ask: { tool: ["refund"] } } });
  const execute = vi.fn(() => "paid");
  const refund = tool({ inputSchema: z.object({ amount: z.number(), id: z.string() }), execute });
  const guarded = guardTools(await guardIn(world), { tools: { refund } });
  const stream = streamText({ ...calling("refund", '{"amount":500,"id":"a"}'), ...guarded }).toUIMessageStream();
  const message = (await Readable.from(readUIMessageStream({ stream })).toArray()).at(-1);
  const part = message.parts.find(({ type }) => type === "tool-refund");
  const approval = { ...part.approval, approved: true, reason: "Approved by shift-lead" };
  Object.assign(part, { state: "approval-responded", input: { id: "a", amount: 500 }, approval });
  const messages = await convertToModelMessages([message]);
  for (const _time of [1, 2]) await streamText({ model: calling("none").model, messages, ...guarded }).consumeStream();
  expect(execute.mock.calls.map(([input]) => input)).toEqual([{ amount: 500, id: "a" }]);
  const confirmed = (await recordsIn(world)).filter(({ result }) => result === "confirmed");
  expect(confirmed).toMatchObject([{ details: { input: { amount: 500 }, approverReason: "Approved by shift-lead" } }]);
});

test("a stream and a ToolLoopAgent record invalid calls too", async () => {
  const world = testWorld({ policy: { version: 1, allow: { tool: ["*"] } } });
  const guarded = guardTools(await guardIn(world), { tools: { granted: tool({ inputSchema, execute: () => "" }) } });
  await streamText({ ...calling("granted", "{not json"), ...guarded }).consumeStream();
  const { model, prompt } = calling("invented");
  await new ToolLoopAgent({ model, stopWhen: () => true, ...guarded }).generate({ prompt });
  expect(await recordsIn(world)).toMatchObject([
    { target: "granted", result: "denied", details: { input: "{not json" } },
    { target: "invented", result: "denied" },
  ]);
});

test("a misspelt argument in effects is an error at set-up", async () => {
  const copy = tool({ inputSchema: z.object({ from: z.string() }), execute() {} });
  await expect(guarding({ tools: { copy }, effects: { copy: { read: "form" } } })).rejects.toThrow(/"from"/);
});
