// OpenAI Agents: a guarded tool interrupts the run, and goes ahead once a person has approved.
import { existsSync, rmSync } from "node:fs";
import { join } from "node:path";
import { Agent, Runner } from "@openai/agents";
import { assistantMessage, functionCall, ScriptedModel } from "@openai/agents/testing";
import { createGuard } from "ambit-guard";
import { guardedTool, readyTools } from "ambit-guard/openai-agents";
import { z } from "zod";
import { throwawayWorld } from "../world.mjs";

const { cwd, env } = throwawayWorld({ "notes.txt": "old" });
const guard = await createGuard({ policy: { version: 1, ask: { delete: ["."] } }, cwd, env });

const remove = guardedTool(
  guard,
  {
    name: "remove",
    description: "Deletes a file",
    parameters: z.object({ path: z.string() }),
    execute: ({ path }) => rmSync(join(cwd, path)),
  },
  { delete: "path" },
);

// Put your own model here.
const model = new ScriptedModel([
  [functionCall("remove", { path: "notes.txt" }, { callId: "1" })],
  [assistantMessage("Done.")],
]);
const agent = new Agent({ name: "cleaner", model, tools: [remove, ...readyTools(guard, ["read"])] });
const runner = new Runner({ tracingDisabled: true });

const { interruptions, state } = await runner.run(agent, "Delete my notes.");
for (const interruption of interruptions) {
  console.log(`Paused: ${interruption.name} ${interruption.arguments}`);
  state.approve(interruption);
}
await runner.run(agent, state);
console.log(`Deleted: ${!existsSync(join(cwd, "notes.txt"))}`);
await guard.close();
