import { Command, MemorySaver } from "@langchain/langgraph";
import { createAgent, FakeToolCallingModel, tool } from "langchain";
import { expect, test, vi } from "vitest";
import { z } from "zod";
import { guardIn } from "../../../test/support/guard.ts";
import { testWorld } from "../../../test/support/world.ts";
import { guardMiddleware } from "./langchain.ts";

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
