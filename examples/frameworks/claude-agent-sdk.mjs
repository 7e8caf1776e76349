// Claude Agent SDK: a command that needs a person goes to `canUseTool`, and runs confined once approved.
// It needs the SDK and ANTHROPIC_API_KEY.
import { existsSync } from "node:fs";
import { join } from "node:path";
import { query } from "@anthropic-ai/claude-agent-sdk";
import { createGuard } from "ambit-guard";
import { guardOptions } from "ambit-guard/claude-agent-sdk";
import { throwawayWorld } from "../world.mjs";

const { cwd, env } = throwawayWorld({ "notes.txt": "old" });
const guard = await createGuard({ policy: { version: 1, extends: ["coding"], ask: { delete: ["."] } }, cwd, env });

const options = guardOptions(guard, {
  env: { ...process.env, ...env },
  async canUseTool(tool, input) {
    console.log(`Paused: ${tool} ${JSON.stringify(input)}`);
    // Ask your user here.
    return input.command === "rm notes.txt" ? { behavior: "allow" } : { behavior: "deny", message: "Not that." };
  },
});

for await (const _message of query({ prompt: "Run: rm notes.txt", options }));
console.log(`Deleted: ${!existsSync(join(cwd, "notes.txt"))}`);
await guard.close();
