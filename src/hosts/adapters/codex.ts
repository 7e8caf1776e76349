import { closeSync, existsSync, fstatSync, openSync, readSync } from "node:fs";
import { optionalText } from "../fields.ts";
import type { Host } from "../host.ts";
import { codexRules } from "../own-rules/codex.ts";
import { prefixedMcpName } from "../tools/mcp-name.ts";
import { applyPatch, quiet, readFile, shell } from "../tools/readers.ts";
import { fromHome } from "../tools/spellings.ts";
import { readClaudeStyle, replyClaudeStyle } from "./claude-style.ts";

export const codex: Host = {
  name: "codex",
  title: "Codex",
  events: ["PreToolUse"],
  read: readClaudeStyle,
  // Codex counts a yes without new input as a failure of the hook.
  reply: (answer) => (answer.verdict === "deny" || answer.input ? replyClaudeStyle(answer) : undefined),
  tools: {
    Bash: shell(),
    apply_patch: applyPatch("command"),
    view_image: readFile("path"),
    ...quiet(`update_plan request_user_input tool_search list_agent_models list_agents spawn_agent send_input
      send_message wait_agent resume_agent close_agent get_goal create_goal update_goal
      list_mcp_resources list_mcp_resource_templates`),
  },
  mcpName: prefixedMcpName,
  respells: [fromHome],
  prompts: () => false,
  rewriting: { keeps: "nothing", hidesFolder: true },
  isReadOnly: (payload) => sandboxMode(optionalText(payload, "transcript_path")) === "read-only",
  ownRules: codexRules,
};

/** Quotes inside the text of a message are escaped, so only Codex's own record of a turn can match. */
const MODE_KEY = '"sandbox_policy":{"type":"';
const CHUNK = 1 << 16;

/** The hook's input does not say which sandbox the person chose. The latest turn of the transcript does. */
function sandboxMode(transcript: string | undefined): string | undefined {
  if (!transcript || !existsSync(transcript)) return undefined;
  const descriptor = openSync(transcript, "r");
  try {
    const buffer = Buffer.allocUnsafe(CHUNK + 2 * MODE_KEY.length);
    for (let end = fstatSync(descriptor).size; end > 0; end -= CHUNK) {
      const chunk = buffer.subarray(0, readSync(descriptor, buffer, 0, buffer.length, Math.max(end - CHUNK, 0)));
      const found = chunk.lastIndexOf(MODE_KEY, CHUNK);
      const start = found + MODE_KEY.length;
      if (found >= 0) return chunk.toString("latin1", start, chunk.indexOf('"', start));
    }
    return undefined;
  } finally {
    closeSync(descriptor);
  }
}
