// LangChain: a guarded tool interrupts the run, and goes ahead once a person has approved.
import { existsSync, rmSync } from "node:fs";
import { join } from "node:path";
import { Command, MemorySaver } from "@langchain/langgraph";
import { createGuard } from "ambit-guard";
import { guardMiddleware } from "ambit-guard/langchain";
import { createAgent, FakeToolCallingModel, tool } from "langchain";
import { z } from "zod";
import { throwawayWorld } from "../world.mjs";

const { cwd, env } = throwawayWorld({ "notes.txt": "old" });
const guard = await createGuard({ policy: { version: 1, ask: { delete: ["."] } }, cwd, env });

const remove = tool(({ path }) => rmSync(join(cwd, path)) ?? "Deleted.", {
  name: "remove",
  description: "Deletes a file",
  schema: z.object({ path: z.string() }),
});

const agent = createAgent({
  // Put your own model here.
  model: new FakeToolCallingModel({ toolCalls: [[{ id: "1", name: "remove", args: { path: "notes.txt" } }], []] }),
  tools: [remove],
  checkpointer: new MemorySaver(),
  middleware: [guardMiddleware(guard, { effects: { remove: { delete: "path" } }, ready: ["read"] })],
});

const thread = { configurable: { thread_id: "1" } };
const paused = await agent.invoke({ messages: [{ role: "user", content: "Delete my notes." }] }, thread);
console.log(`Paused: ${paused.__interrupt__[0].value.actionRequests[0].description}`);

await agent.invoke(new Command({ resume: { decisions: [{ type: "approve" }] } }), thread);
console.log(`Deleted: ${!existsSync(join(cwd, "notes.txt"))}`);
await guard.close();
