import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import type { Fields } from "../../../core/model/fields.ts";
import { type Environment, folderHolding } from "../../../core/os/places.ts";
import { optionalText, requiredFields, requiredText } from "../fields.ts";
import { hostFolder } from "../folders.ts";
import type { Host, ToolReader } from "../host.ts";
import { commandLine } from "../rewrite.ts";
import { searchWithFallback } from "../tools/fallback-search.ts";
import { prefixedMcpName } from "../tools/mcp-name.ts";
import { qwenScheduledPrompt } from "../tools/mentions.ts";
import * as reader from "../tools/readers.ts";
import { readResource } from "../tools/resources.ts";
import { skillsOf } from "../tools/skills.ts";
import { fromHome, trimmed, unescaped } from "../tools/spellings.ts";
import { readClaudeStyle, replyClaudeStyle } from "./claude-style.ts";

/** Decided as the git commands that Qwen runs for it, since those may run hooks or lose work. */
function worktree(commands: (path: string, branch: string, input: Fields) => string[][]): ToolReader {
  return (input, { cwd }) => {
    const name = optionalText(input, "name") ?? "new";
    if (!/^\w[\w.-]*$/.test(name)) return undefined;
    const path = join(folderHolding(".git", cwd) ?? cwd, ".qwen/worktrees", name);
    const lines = commands(path, `worktree-${name}`, input).map((words) => commandLine(["git", ...words]));
    return { call: { op: "shell", target: lines.join(" && "), cwd } };
  };
}

const removeWorktree = worktree((path, branch, input) => [
  ["worktree", "remove", ...(input.discard_changes ? ["--force"] : []), path],
  ["branch", "-d", branch],
]);

const saveMemory: ToolReader = (input, { cwd, env }) => {
  const target = join(input.scope === "project" ? cwd : hostFolder("qwen", env), "QWEN.md");
  return reader.doing([{ op: "write", target }], input);
};

/** Long outputs lie beside the person's own shell history, in a folder named by the hash of the project's path. */
function savedOutputs(cwd: string, env: Environment): string[] {
  const hash = process.getBuiltinModule("node:crypto").createHash("sha256").update(cwd).digest("hex");
  const folder = join(hostFolder("qwen", env), "tmp", hash);
  const names = existsSync(folder) ? readdirSync(folder) : [];
  return names
    .filter((name) => /\.output$|^(tool-results|background-shells)$/.test(name))
    .map((name) => join(folder, name));
}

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
    grep_search: searchWithFallback({ host: "qwen", folder: "path", glob: "glob" }),
    web_fetch: reader.fetchUrls,
    zoom_image: reader.readFile("file_path"),
    lsp: reader.readFileIfNamed("filePath"),
    record_artifact: reader.readFileIfNamed("workspacePath"),
    read_mcp_resource: readResource("server_name"),
    save_memory: saveMemory,
    enter_worktree: worktree((path, branch) => [["worktree", "add", "-b", branch, path]]),
    exit_worktree: (input, context) => (input.action === "keep" ? reader.doesNothing : removeWorktree)(input, context),
    cron_create: qwenScheduledPrompt,
    loop_wakeup: qwenScheduledPrompt,
    // `to` can name another session, which may be unguarded.
    send_message: (input, context) => (input.to ? undefined : reader.doesNothing(input, context)),
    ...reader.byName("web_search"),
    ...reader.quiet(`agent list_agents skill todo_write enter_plan_mode exit_plan_mode ask_user_question
      tool_search task_create task_update task_list task_stop get_goal update_goal propose_goal report_findings
      structured_output cron_list cron_delete`),
  },
  mcpName: prefixedMcpName,
  respells: [trimmed, unescaped, fromHome],
  prompts: () => true,
  notes(payload, env) {
    const own = hostFolder("qwen", env);
    const cwd = optionalText(payload, "cwd") ?? "/";
    const project = (folderHolding(".git", cwd) ?? cwd).replace(/[^a-z0-9]/gi, "-");
    return [
      ...["plans", "memories", `projects/${project}/memory`].map((name) => join(own, name)),
      ...savedOutputs(cwd, env).map((readOnly) => ({ readOnly })),
      ...skillsOf(env, "qwen"),
    ];
  },
};
