import { join } from "node:path";
import type { Fields } from "../../../core/model/fields.ts";
import { optionalText, requiredFields, requiredText, textsIn } from "../fields.ts";
import { hostFolder } from "../folders.ts";
import type { Host, ToolReader, ToolUse } from "../host.ts";
import { cursorRules } from "../own-rules/cursor.ts";
import * as reader from "../tools/readers.ts";
import { skillsOf } from "../tools/skills.ts";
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

const searchContent = reader.searchFiles({ folder: "path", glob: "glob", walk: reader.hiddenToo });
const searchNames = reader.listFiles("path");

/** A search for file names reaches a hook as a Grep with an empty pattern. */
const grep: ToolReader = (input, context) => {
  const path = PATH_KEYS.flatMap((key) => input[key] ?? []);
  return input.pattern === "" && input.output_mode !== "content"
    ? searchNames({ path, pattern: input.glob }, context)
    : searchContent({ ...input, path }, context);
};

const glob: ToolReader = (input, context) =>
  searchNames({ path: input.target_directory, pattern: input.glob_pattern ?? input.pattern }, context);

/** The user's hooks do not run in the cloud, and none is called for the files that a sub-agent is given. */
const subAgent: ToolReader = (input, context) => {
  const reads = textsIn(input.attachments ?? input.file_attachments)
    .flatMap(context.paths)
    .map((target) => ({ op: "read", target }) as const);
  const isLocal = (input.environment || "local") === "local";
  const effects = [...(isLocal ? [] : [{ op: "tool", target: context.tool } as const]), ...reads];
  return effects.length > 0 ? reader.doing(effects, input) : reader.doesNothing(input, context);
};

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
    Glob: glob,
    Grep: grep,
    WebFetch: reader.fetchUrls,
    Task: subAgent,
    Subagent: subAgent,
    mcp_task: subAgent,
    ...reader.byName("WebSearch"),
    ...reader.quiet("TodoWrite AskQuestion SwitchMode ReadLints"),
  },
  // It does not tell a hook which server has the tool.
  mcpName: (name) => (name.startsWith("MCP:") ? { server: "mcp", tool: name.slice(4) } : undefined),
  startFolder: (payload) => textsIn(payload.workspace_roots)[0],
  notes(payload, env) {
    const own = hostFolder("cursor", env);
    const [, ofProject] = /^(.*)\/agent-transcripts\//s.exec(optionalText(payload, "transcript_path") ?? "") ?? [];
    const outputs = ofProject ? ["agent-tools", "terminals"].map((name) => join(ofProject, name)) : [];
    const readable = [...outputs, join(own, "skills-cursor")].map((readOnly) => ({ readOnly }));
    return [join(own, "plans"), ...readable, ...skillsOf(env, "cursor", "claude-code", "codex")];
  },
  ownRules: cursorRules,
  respells: [fromHome],
  // Its Auto-review can answer an `ask` in the person's place.
  prompts: () => false,
};
