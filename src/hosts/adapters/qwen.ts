import { requiredFields, requiredText } from "../fields.ts";
import type { Host } from "../host.ts";
import { prefixedMcpName } from "../tools/mcp-name.ts";
import { editFile, fetchUrls, listFiles, quiet, readFile, searchFiles, shell, writeFile } from "../tools/readers.ts";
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
  // Its own checks come before the hook, so a yes would add nothing.
  reply: (answer) => (answer.verdict === "allow" ? undefined : replyClaudeStyle(answer)),
  tools: {
    run_shell_command: shell({ folder: "directory" }),
    monitor: shell({ folder: "directory" }),
    read_file: readFile("file_path"),
    write_file: writeFile("file_path"),
    edit: editFile("file_path"),
    notebook_edit: editFile("notebook_path"),
    list_directory: listFiles("path"),
    glob: listFiles("path"),
    grep_search: searchFiles({ folder: "path", glob: "glob", walk: () => ({ skipHidden: true, skipIgnored: true }) }),
    web_fetch: fetchUrls,
    ...quiet(`agent list_agents send_message skill todo_write enter_plan_mode exit_plan_mode ask_user_question
      tool_search task_create task_update task_list task_stop get_goal update_goal propose_goal report_findings
      structured_output cron_list loop_wakeup`),
  },
  mcpName: prefixedMcpName,
  respells: [trimmed, unescaped, fromHome],
  prompts: () => true,
};
