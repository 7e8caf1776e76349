import { requiredFields, requiredText } from "../fields.ts";
import type { Host } from "../host.ts";
import { prefixedMcpName } from "../tools/mcp-name.ts";
import * as reader from "../tools/readers.ts";
import { fromHome, trimmed, unescaped } from "../tools/spellings.ts";
import { readClaudeStyle, replyClaudeStyle } from "./claude-style.ts";

export const qwen: Host = {
  name: "qwen",
  title: "Qwen Code",
  events: ["PreToolUse"],
  read(payload) {
    const use = readClaudeStyle(payload);
    if (use.tool !== "tool_call") return use;
    return { ...use, tool: requiredText(use.input, "name"), input: requiredFields(use.input, "arguments") };
  },
  // Qwen's own checks come before the hook, so an `allow` would add nothing.
  reply: (answer) => (answer.verdict === "allow" ? undefined : replyClaudeStyle(answer)),
  tools: {
    run_shell_command: reader.shell({ folder: "directory" }),
    monitor: reader.shell({ folder: "directory" }),
    read_file: reader.readFile("file_path"),
    write_file: reader.writeFile("file_path"),
    edit: reader.editFile("file_path"),
    notebook_edit: reader.editFile("notebook_path"),
    list_directory: reader.listFiles("path"),
    glob: reader.listFiles("path"),
    grep_search: reader.searchFiles({
      folder: "path",
      glob: "glob",
      walk: () => ({ skipHidden: true, skipIgnored: true }),
    }),
    web_fetch: reader.fetchUrls,
    ...reader.quiet(`agent list_agents send_message skill todo_write enter_plan_mode exit_plan_mode ask_user_question
      tool_search task_create task_update task_list task_stop get_goal update_goal propose_goal report_findings
      structured_output cron_list loop_wakeup`),
  },
  mcpName: prefixedMcpName,
  respells: [trimmed, unescaped, fromHome],
  prompts: () => true,
};
