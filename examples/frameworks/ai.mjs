// Vercel AI SDK: a guarded tool pauses the run, and goes ahead once a person has approved.
import { existsSync, rmSync } from "node:fs";
import { join } from "node:path";
import { generateText, tool } from "ai";
import { MockLanguageModelV4 } from "ai/test";
import { createGuard } from "ambit-guard";
import { guardTools } from "ambit-guard/ai";
import { z } from "zod";
import { throwawayWorld } from "../world.mjs";

const { cwd, env } = throwawayWorld({ "notes.txt": "old" });
const guard = await createGuard({ policy: { version: 1, ask: { delete: ["."] } }, cwd, env });

const remove = tool({
  description: "Deletes a file",
  inputSchema: z.object({ path: z.string() }),
  execute: ({ path }) => rmSync(join(cwd, path)),
});
const guarded = guardTools(guard, { tools: { remove }, effects: { remove: { delete: "path" } }, ready: ["read"] });

// Put your own model here.
const reply = (part) => ({
  content: [part],
  finishReason: { unified: "stop" },
  usage: { inputTokens: {}, outputTokens: {} },
});
const model = new MockLanguageModelV4({
  doGenerate: [
    reply({ type: "tool-call", toolCallId: "1", toolName: "remove", input: '{"path":"notes.txt"}' }),
    reply({ type: "text", text: "Done." }),
  ],
});

const messages = [{ role: "user", content: "Delete my notes." }];
const paused = await generateText({ model, messages, ...guarded });
const { approvalId, reason } = paused.content.find(({ type }) => type === "tool-approval-request");
console.log(`Paused: ${reason}`);

const answer = { type: "tool-approval-response", approvalId, approved: true };
messages.push(...paused.responseMessages, { role: "tool", content: [answer] });
await generateText({ model, messages, ...guarded });
console.log(`Deleted: ${!existsSync(join(cwd, "notes.txt"))}`);
await guard.close();
