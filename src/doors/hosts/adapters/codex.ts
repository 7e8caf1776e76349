import { join } from "node:path";
import type { Fields } from "../../../core/model/fields.ts";
import { requiredText, valueAt } from "../fields.ts";
import { hostFolder } from "../folders.ts";
import type { Host, ToolReader } from "../host.ts";
import { codexRules } from "../own-rules/codex.ts";
import { commandLine } from "../rewrite.ts";
import { prefixedMcpName } from "../tools/mcp-name.ts";
import * as reader from "../tools/readers.ts";
import { readResource } from "../tools/resources.ts";
import { skillsOf } from "../tools/skills.ts";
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

/** Codex puts a tool's namespace before its name, with nothing between. Older models get the tool without one. */
function quietIn(namespace: string, names: string): Record<string, ToolReader> {
  return reader.quiet(names.replace(/\S+/g, `$& ${namespace}$&`));
}

export const codex: Host = {
  name: "codex",
  title: "Codex",
  events: ["PreToolUse"],
  variantFor: (payload) => (asksAboutTyping(payload) ? typing : undefined),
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
    read_mcp_resource: readResource("server"),
    // `exec` runs JavaScript that can do nothing but call the other tools, and each of those calls passes the hook.
    ...reader.quiet(`exec wait write_stdin update_plan tool_search list_agent_models send_input resume_agent close_agent
      request_user_input_async send_message_to_user_async send_user_message_async
      list_mcp_resources list_mcp_resource_templates`),
    ...quietIn("collaboration", "spawn_agent wait_agent send_message list_agents followup_task interrupt_agent"),
    ...quietIn("clock", "sleep curr_time"),
    ...quietIn("goals", "get_goal create_goal update_goal"),
    ...quietIn("message_user", "request_user_input"),
    ...reader.byName("web_search"),
  },
  mcpName: prefixedMcpName,
  respells: [fromHome],
  prompts: () => false,
  rewriting: { keeps: "nothing", hidesFolder: true, isTypedInto: true },
  startFolder: codexStartFolder,
  isReadOnly: isCodexReadOnly,
  notes: (_payload, env) => [
    ...skillsOf(env, "codex"),
    ...["memories", "plugins/cache"].map((name) => ({ readOnly: join(hostFolder("codex", env), name) })),
  ],
  ownRules: codexRules,
};

/** Codex asks before the model types into a command that runs outside Codex's sandbox, as each rewritten one does. */
function asksAboutTyping(payload: Fields): boolean {
  return (
    payload.hook_event_name === "PermissionRequest" &&
    payload.tool_name === "write_stdin" &&
    valueAt(payload, "tool_input", "sandbox_permissions") === "require_escalated"
  );
}

/** Ambit says yes in a guarded session, since `ambit run` lets typed input reach only confined programs. */
const typing: Host = {
  ...codex,
  events: ["PermissionRequest"],
  tools: {
    write_stdin: (input, { tool }) => ({ call: { op: "tool", target: tool, input, effects: [], needsNoRule: true } }),
  },
  isReadOnly: () => false,
  ownRules: async () => [],
  reply({ verdict, reason }) {
    if (verdict === "pass") return undefined;
    const decision = verdict === "allow" ? { behavior: "allow" } : { behavior: "deny", message: reason };
    return { hookSpecificOutput: { hookEventName: "PermissionRequest", decision } };
  },
};
