import { join } from "node:path";
import { type Fields, isFields } from "../../../core/model/fields.ts";
import { optionalText, requiredFields, requiredText } from "../fields.ts";
import { hostFolder } from "../folders.ts";
import type { Host, ToolUse } from "../host.ts";
import { copilotRules } from "../own-rules/copilot.ts";
import { readSettings } from "../settings.ts";
import { joinedMcpName } from "../tools/mcp-name.ts";
import * as reader from "../tools/readers.ts";
import { skillsOf } from "../tools/skills.ts";
import { fromHome } from "../tools/spellings.ts";
import { readClaudeStyle } from "./claude-style.ts";
import { isCopilotPlanning } from "./copilot-session.ts";

/** To a hook from Claude Code's settings, Copilot sends Claude's names for tools with its own arguments. */
const OWN_NAMES = new Map([
  ["Bash", "bash"],
  ["Read", "view"],
  ["Write", "create"],
  ["Edit", "edit"],
  ["Glob", "glob"],
  ["Grep", "grep"],
  ["WebFetch", "web_fetch"],
  ["Agent", "task"],
]);

function read(payload: Fields): ToolUse {
  if (payload.tool_name !== undefined) {
    const use = readClaudeStyle(payload);
    return { ...use, tool: OWN_NAMES.get(use.tool) ?? use.tool };
  }
  const tool = requiredText(payload, "toolName");
  const isBarePatch =
    tool === "apply_patch" && typeof payload.toolArgs === "string" && /^\s*\*{3}/.test(payload.toolArgs);
  return {
    tool,
    input: isBarePatch ? { input: payload.toolArgs } : requiredFields(payload, "toolArgs"),
    cwd: optionalText(payload, "cwd"),
    session: optionalText(payload, "sessionId"),
  };
}

const search = reader.searchFiles({ folder: "paths", glob: "glob", type: "type", walk: reader.hiddenToo });

/** The ways in which a query can name another file. */
const REACHES_OUT = /attach|vacuum|load_extension/i;
const HISTORY = "session-store.db";

const lookUp = reader.readFileIfNamed("file");

export const copilot: Host = {
  name: "copilot",
  title: "Copilot CLI",
  events: ["preToolUse", "PreToolUse"],
  read,
  reply({ verdict, reason, input }) {
    if (verdict === "pass") return input && { modifiedArgs: input };
    return { permissionDecision: verdict, permissionDecisionReason: reason, modifiedArgs: input };
  },
  tools: {
    bash: reader.shell({ isBackground: (input) => input.detach || input.mode === "async" }),
    view: reader.readFile("path"),
    create: reader.writeFile("path"),
    edit: reader.editFile("path"),
    apply_patch: reader.applyPatch("input", "patch"),
    glob: reader.listFiles("paths"),
    grep: search,
    rg: search,
    web_fetch: reader.fetchUrls,
    // The session's own to-do tables, unless a query reaches for a file.
    sql: (input, context) =>
      REACHES_OUT.test(requiredText(input, "query")) ? undefined : reader.doesNothing(input, context),
    session_store_sql: (input, { env }) =>
      REACHES_OUT.test(requiredText(input, "query"))
        ? undefined
        : reader.doing([{ op: "read", target: join(hostFolder("copilot", env), HISTORY) }], input),
    // A rename edits whichever files the language server names.
    lsp: (input, context) => (input.operation === "rename" ? undefined : lookUp(input, context)),
    ...reader.byName("web_search"),
    ...reader.quiet(`task read_agent write_agent list_agents read_bash stop_bash list_bash skill ask_user report_intent
      update_todo task_complete exit_plan_mode fetch_copilot_cli_documentation`),
  },
  async mcpName(name, { project, env }) {
    const servers = ["github-mcp-server"];
    for (const file of [join(hostFolder("copilot", env), "mcp-config.json"), join(project, ".mcp.json")]) {
      const { mcpServers } = await readSettings(file);
      if (isFields(mcpServers)) servers.push(...Object.keys(mcpServers));
    }
    return joinedMcpName(name, "-", servers);
  },
  respells: [fromHome],
  prompts: () => true,
  rewriting: { keeps: "folder-and-variables" },
  notes(payload, env) {
    const own = hostFolder("copilot", env);
    return [
      ...["plan.md", "files"].map((name) => join(own, "session-state", read(payload).session ?? "", name)),
      { readOnly: join(own, HISTORY) },
      ...skillsOf(env, "copilot", "claude-code"),
    ];
  },
  isReadOnly: isCopilotPlanning,
  ownRules: copilotRules,
};
