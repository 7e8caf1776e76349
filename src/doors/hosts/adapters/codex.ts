import { requiredText } from "../fields.ts";
import type { Host, ToolReader } from "../host.ts";
import { codexRules } from "../own-rules/codex.ts";
import { commandLine } from "../rewrite.ts";
import { prefixedMcpName } from "../tools/mcp-name.ts";
import * as reader from "../tools/readers.ts";
import { fromHome } from "../tools/spellings.ts";
import { readClaudeStyle, replyClaudeStyle } from "./claude-style.ts";
import { codexStartFolder, isCodexReadOnly } from "./codex-session.ts";

const command = reader.shell();
const patch = reader.applyPatch("command");

/** Codex applies `apply_patch <<'EOF'` itself, and no sandbox has such a program. A `cd` fixes its folder. */
const shellOrPatch: ToolReader = (input, context) => {
  const text = requiredText(input, "command");
  const [, delimiter = "", body] = /^apply_patch <<'(\w+)'\n(.*)\n\1\n?$/s.exec(text) ?? [];
  if (body === undefined || body.split("\n").includes(delimiter)) return command(input, context);
  const action = patch({ command: body }, context);
  return action && { ...action, pinned: { command: `${commandLine(["cd", context.cwd])} && ${text}` } };
};

export const codex: Host = {
  name: "codex",
  title: "Codex",
  events: ["PreToolUse"],
  read: readClaudeStyle,
  // Codex counts a yes without new input, or new input without a yes, as a failure of the hook.
  reply: (answer) =>
    answer.verdict === "deny"
      ? replyClaudeStyle(answer)
      : answer.input && replyClaudeStyle({ ...answer, verdict: "allow" }),
  tools: {
    Bash: shellOrPatch,
    apply_patch: patch,
    view_image: reader.readFile("path"),
    ...reader.quiet(`update_plan request_user_input tool_search list_agent_models list_agents spawn_agent send_input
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
