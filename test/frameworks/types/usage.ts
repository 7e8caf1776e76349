// Compiled, never run: each tool must keep its types, and each marked mistake must be an error.
import { Agent } from "@openai/agents";
import { generateText, type LanguageModel, ToolLoopAgent, tool } from "ai";
import { createAgent } from "langchain";
import { z } from "zod";
import { guardTools } from "../../../src/doors/frameworks/ai.ts";
import { guardOptions } from "../../../src/doors/frameworks/claude-agent-sdk.ts";
import { guardMiddleware } from "../../../src/doors/frameworks/langchain.ts";
import { guardedTool, localTools, readyTools as readyForAgents } from "../../../src/doors/frameworks/openai-agents.ts";
import { readyTools } from "../../../src/doors/frameworks/tools.ts";
import type { Guard } from "../../../src/doors/library/index.ts";

declare const guard: Guard;
declare const model: LanguageModel;
const schema = z.object({ path: z.string() });

const size = { name: "size", execute: ({ path }: { path: string }) => path.length };
(await guard.tool(size, { read: "path" }).execute({ path: "a" })) satisfies number;
guard.tool(size, ({ path }) => [{ op: "read", target: path }]);
// @ts-expect-error
guard.tool(size, { read: "file" });
(await guard.fs.readFile("a", "utf8")) satisfies string;

await generateText({ model, prompt: "", tools: readyTools(guard) });
// @ts-expect-error
readyTools(guard, ["read"]).shell;
// @ts-expect-error
readyTools(guard).edit.execute({ path: "a" });

const tools = { size: tool({ inputSchema: schema, execute: ({ path }) => path.length }) };
const guarded = guardTools(guard, { tools, effects: { size: { read: "path" } }, ready: ["list"] });
for (const result of (await generateText({ model, prompt: "", ...guarded })).staticToolResults) {
  if (result.toolName === "size") result.output satisfies number;
  else result.toolName satisfies "list";
}
new ToolLoopAgent({ model, ...guardTools(guard, { ready: true }) });
// @ts-expect-error
guardTools(guard, { tools, effects: { size: { read: "file" } } });

const options = { name: "size", description: "", parameters: schema };
const inAgents = guardedTool(guard, { ...options, execute: ({ path }) => path.length }, { read: "path" });
new Agent({ name: "typed", tools: [inAgents, ...readyForAgents(guard)] });
new Agent({ name: "local", tools: localTools(guard, { shell: { needsApproval: true }, applyPatch: true }) });
// @ts-expect-error
localTools(guard, { shell: { environment: { type: "container_auto" } } });
// @ts-expect-error
guardedTool(guard, { ...options, execute: ({ file }) => file });
// @ts-expect-error
guardedTool(guard, { ...options, execute: () => "" }, { read: "file" });

createAgent({ model: "any", middleware: [guardMiddleware(guard, { ready: true })] });

guardOptions(guard, { maxTurns: 3 }).maxTurns satisfies number;
