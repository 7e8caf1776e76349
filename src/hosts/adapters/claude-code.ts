import { dirname, join } from "node:path";
import { AmbitError } from "../../model/errors.ts";
import { isFields, optionalText } from "../fields.ts";
import { hostFolder } from "../folders.ts";
import type { Host } from "../host.ts";
import { claudeCodeRules } from "../own-rules/claude-code.ts";
import { prefixedMcpName } from "../tools/mcp-name.ts";
import {
  doesNothing,
  editFile,
  fetchUrls,
  hiddenToo,
  listFiles,
  quiet,
  readFile,
  searchFiles,
  shell,
  writeFile,
} from "../tools/readers.ts";
import { fromHome, trimmed } from "../tools/spellings.ts";
import { readClaudeStyle, replyClaudeStyle } from "./claude-style.ts";

const inBackground = shell({ isBackground: () => true });

export const claudeCode: Host = {
  name: "claude-code",
  title: "Claude Code",
  events: ["PreToolUse"],
  read: readClaudeStyle,
  reply: replyClaudeStyle,
  tools: {
    Bash: shell({ isBackground: (input) => input.run_in_background }),
    Monitor: (input, context) => {
      if (!isFields(input.ws)) return inBackground(input, context);
      if (input.command) throw new AmbitError('Give "command" or "ws", not both.');
      return fetchUrls(input.ws, context);
    },
    Read: readFile("file_path"),
    Write: writeFile("file_path"),
    Edit: editFile("file_path"),
    MultiEdit: editFile("file_path"),
    NotebookRead: readFile("notebook_path"),
    NotebookEdit: editFile("notebook_path"),
    LSP: readFile("filePath"),
    LS: listFiles("path"),
    Glob: listFiles("path"),
    Grep: searchFiles({ folder: "path", glob: "glob", type: "type", walk: hiddenToo }),
    WebFetch: fetchUrls,
    // No hook sees what an agent on another machine does.
    Agent: (input, context) => (input.isolation === "remote" ? undefined : doesNothing(input, context)),
    ...quiet(`Task TodoWrite TaskCreate TaskGet TaskUpdate TaskList TaskOutput TaskStop BashOutput KillShell
      EnterPlanMode ExitPlanMode AskUserQuestion Skill ToolSearch ListAgents SendMessage ReportFindings StructuredOutput
      ScheduleWakeup CronList ReadNotifications ProposeGoal ProposeSkills ListMcpResourcesTool RefreshMcpTools`),
  },
  mcpName: prefixedMcpName,
  respells: [trimmed, fromHome],
  prompts: () => true,
  rewriting: { keeps: "folder" },
  isReadOnly: (payload) => payload.permission_mode === "plan",
  notes(payload, env) {
    const transcript = optionalText(payload, "transcript_path");
    const ofProject = transcript
      ? [join(dirname(transcript), "memory"), transcript.replace(/(\.jsonl)?$/, "/tool-results")]
      : [];
    return [join(hostFolder("claude-code", env), "plans"), ...ofProject];
  },
  ownRules: claudeCodeRules,
};
