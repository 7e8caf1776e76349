import type { Host } from "../host.ts";
import { codexRules } from "../own-rules/codex.ts";
import { prefixedMcpName } from "../tools/mcp-name.ts";
import { applyPatch, quiet, readFile, shell } from "../tools/readers.ts";
import { fromHome } from "../tools/spellings.ts";
import { readClaudeStyle, replyClaudeStyle } from "./claude-style.ts";
import { codexStartFolder, isCodexReadOnly } from "./codex-session.ts";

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
  startFolder: codexStartFolder,
  isReadOnly: isCodexReadOnly,
  ownRules: codexRules,
};
