import { join, resolve } from "node:path";
import { isFields } from "../../../core/model/fields.ts";
import { optionalText, requiredText } from "../fields.ts";
import { hostFolder } from "../folders.ts";
import type { Host, ToolReader } from "../host.ts";
import { geminiRules } from "../own-rules/gemini.ts";
import { searchWithFallback } from "../tools/fallback-search.ts";
import { joinedMcpName } from "../tools/mcp-name.ts";
import * as reader from "../tools/readers.ts";
import { readResourceOfAnyServer } from "../tools/resources.ts";
import { skillsOf } from "../tools/skills.ts";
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

const searchReads = searchWithFallback({ host: "gemini", folder: "dir_path", glob: "include_pattern" });

/** Without ripgrep, a pattern that starts with a dash would be an option of git or grep, and one of those runs a program. */
const search: ToolReader = (input, context) => {
  const written = optionalText(input, "pattern") ?? "";
  if (!written.startsWith("-")) return searchReads(input, context);
  const expression = input.fixed_strings ? written.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&") : written;
  const pinned = { pattern: `[-]${expression.slice(1)}`, fixed_strings: false };
  const action = searchReads({ ...input, ...pinned }, context);
  return action && { ...action, pinned };
};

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
    read_mcp_resource: readResourceOfAnyServer,
    ...reader.byName("google_web_search"),
    ...reader.quiet(`invoke_agent complete_task write_todos update_topic ask_user enter_plan_mode exit_plan_mode activate_skill
      get_internal_docs list_background_processes read_background_output list_mcp_resources tracker_create_task
      tracker_update_task tracker_get_task tracker_list_tasks tracker_add_dependency tracker_visualize`),
  },
  mcpName: (name) => (name.startsWith("mcp_") ? joinedMcpName(name.slice(4), "_", []) : undefined),
  respells: [withoutMention, withoutFileScheme, percentDecoded],
  // With nobody at the terminal, Gemini waits for an answer for ever, and the hook cannot tell.
  prompts: () => false,
  rewriting: { keeps: "nothing" },
  notes(payload, env) {
    const [, ofProject] = /^(.*)\/chats\//s.exec(optionalText(payload, "transcript_path") ?? "") ?? [];
    return [
      ...(env.GEMINI_PLANS_DIR ? [env.GEMINI_PLANS_DIR] : []),
      ...(ofProject ? [join(ofProject, "memory"), { readOnly: join(ofProject, "tool-outputs") }] : []),
      { readOnly: join(hostFolder("gemini", env), "GEMINI.md") },
      ...skillsOf(env, "gemini"),
    ];
  },
  ownRules: geminiRules,
};
