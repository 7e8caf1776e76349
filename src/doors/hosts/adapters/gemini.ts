import { resolve } from "node:path";
import { isFields } from "../../../core/model/fields.ts";
import { requiredText } from "../fields.ts";
import type { Host, ToolReader } from "../host.ts";
import { geminiRules } from "../own-rules/gemini.ts";
import { joinedMcpName } from "../tools/mcp-name.ts";
import * as reader from "../tools/readers.ts";
import { percentDecoded, withoutFileScheme, withoutMention } from "../tools/spellings.ts";
import { readClaudeStyle } from "./claude-style.ts";

/** Given a relative path that is not there, Gemini edits any file in the workspace whose path ends like it. */
function pinningPath(reader: ToolReader): ToolReader {
  return (input, context) => {
    const written = requiredText(input, "file_path");
    const pinned = { file_path: resolve(context.cwd, written) };
    const action = reader(input, context);
    return action && pinned.file_path !== written ? { ...action, pinned } : action;
  };
}

const search = reader.searchFiles({
  folder: "dir_path",
  glob: "include_pattern",
  walk: (input) => ({ skipHidden: true, skipIgnored: !input.no_ignore }),
});

export const gemini: Host = {
  name: "gemini",
  title: "Gemini CLI",
  events: ["BeforeTool"],
  read(payload) {
    const use = readClaudeStyle(payload);
    const mcp = payload.mcp_context;
    if (!isFields(mcp)) return use;
    return { ...use, server: requiredText(mcp, "server_name"), tool: requiredText(mcp, "tool_name") };
  },
  reply({ verdict, reason, input }) {
    if (verdict === "deny") return { decision: "deny", reason };
    return input && { decision: "allow", hookSpecificOutput: { hookEventName: "BeforeTool", tool_input: input } };
  },
  tools: {
    run_shell_command: reader.shell({ folder: "dir_path", isBackground: (input) => input.is_background }),
    read_file: reader.readFile("file_path"),
    read_many_files: reader.readGlobs("include"),
    write_file: pinningPath(reader.writeFile("file_path")),
    replace: pinningPath(reader.editFile("file_path")),
    list_directory: reader.listFiles("dir_path"),
    glob: reader.listFiles("dir_path"),
    grep_search: search,
    search_file_content: search,
    web_fetch: reader.fetchUrlsInProse,
    ...reader.quiet(`invoke_agent complete_task write_todos update_topic ask_user enter_plan_mode exit_plan_mode activate_skill
      get_internal_docs list_background_processes read_background_output list_mcp_resources tracker_create_task
      tracker_update_task tracker_get_task tracker_list_tasks tracker_add_dependency tracker_visualize`),
  },
  mcpName: (name) => (name.startsWith("mcp_") ? joinedMcpName(name.slice(4), "_", []) : undefined),
  respells: [withoutMention, withoutFileScheme, percentDecoded],
  // With nobody at the terminal, Gemini waits for an answer for ever, and the hook cannot tell.
  prompts: () => false,
  rewriting: { keeps: "nothing" },
  notes: (_payload, env) => (env.GEMINI_PLANS_DIR ? [env.GEMINI_PLANS_DIR] : []),
  ownRules: geminiRules,
};
