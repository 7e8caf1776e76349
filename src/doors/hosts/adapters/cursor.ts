import type { Fields } from "../../../core/model/fields.ts";
import { optionalText, requiredFields, requiredText, textsIn } from "../fields.ts";
import type { Host, ToolUse } from "../host.ts";
import { cursorRules } from "../own-rules/cursor.ts";
import * as reader from "../tools/readers.ts";
import { fromHome } from "../tools/spellings.ts";

/** Cursor does not document what its file tools call their argument. */
const PATH_KEYS = ["file_path", "path", "target_file"] as const;

function toolOf(payload: Fields): Pick<ToolUse, "tool" | "input"> {
  if (payload.hook_event_name === "beforeShellExecution") return { tool: "Shell", input: { command: payload.command } };
  if (payload.hook_event_name === "beforeReadFile") return { tool: "Read", input: { file_path: payload.file_path } };
  const name = requiredText(payload, "tool_name");
  const tool = payload.hook_event_name === "beforeMCPExecution" ? `MCP:${name}` : name;
  return { tool, input: requiredFields(payload, "tool_input") };
}

/** Cursor documents `updated_input` but has not been seen to obey it, so it counts as having no sandbox. */
export const cursor: Host = {
  name: "cursor",
  title: "Cursor",
  events: ["preToolUse", "beforeReadFile", "beforeShellExecution", "beforeMCPExecution"],
  read: (payload) => ({
    ...toolOf(payload),
    cwd: optionalText(payload, "cwd") ?? textsIn(payload.workspace_roots)[0],
    session: optionalText(payload, "conversation_id"),
  }),
  // With `failClosed`, silence counts as a failure.
  reply: ({ verdict, reason }) =>
    verdict === "deny" || verdict === "ask"
      ? { permission: verdict, user_message: reason, agent_message: reason }
      : { permission: "allow" },
  tools: {
    Shell: reader.shell({ folder: "working_directory" }),
    Read: reader.readFile(...PATH_KEYS),
    Write: reader.writeFile(...PATH_KEYS),
    StrReplace: reader.editFile(...PATH_KEYS),
    EditNotebook: reader.editFile("target_notebook", ...PATH_KEYS),
    Delete: reader.deleteFile(...PATH_KEYS),
    Glob: reader.listFiles("target_directory"),
    Grep: reader.searchFiles({ folder: "path", glob: "glob", walk: reader.hiddenToo }),
    WebFetch: reader.fetchUrls,
    ...reader.quiet("Task TodoWrite AskQuestion SwitchMode ReadLints"),
  },
  // It does not tell a hook which server has the tool.
  mcpName: (name) => (name.startsWith("MCP:") ? { server: "mcp", tool: name.slice(4) } : undefined),
  startFolder: (payload) => textsIn(payload.workspace_roots)[0],
  ownRules: cursorRules,
  respells: [fromHome],
  // Its Auto-review can answer an `ask` in the person's place.
  prompts: () => false,
};
