import { dirname, join } from "node:path";
import { AmbitError } from "../../../core/model/errors.ts";
import { type Fields, isFields } from "../../../core/model/fields.ts";
import { reachableTarget } from "../../../core/os/entries.ts";
import { readText } from "../../settings/settings-file.ts";
import { optionalText } from "../fields.ts";
import { hostFolder } from "../folders.ts";
import type { Host, ToolReader } from "../host.ts";
import { claudeCodeRules } from "../own-rules/claude-code.ts";
import { prefixedMcpName } from "../tools/mcp-name.ts";
import * as reader from "../tools/readers.ts";
import { readResource } from "../tools/resources.ts";
import { fromHome, trimmed } from "../tools/spellings.ts";
import { readSkill } from "./claude-skills.ts";
import { readClaudeStyle, replyClaudeStyle } from "./claude-style.ts";
import { transcriptPlace } from "./claude-transcript.ts";
import { startsUnseenWork } from "./claude-unseen.ts";

const inBackground = reader.shell({ isBackground: () => true });

const search = reader.searchFiles({ folder: "path", glob: "glob", type: "type", walk: reader.hiddenToo });

/** Claude Code gives ripgrep each word of `glob` as a glob of its own, and the last that matches wins. */
const grep: ToolReader = (input, context) => {
  const action = search(input, context);
  const excluding = (names: readonly string[]): Fields => ({
    glob: [optionalText(input, "glob") ?? [], names.map((name) => `!${name}`)].flat().join(" "),
  });
  return action && { ...action, excluding };
};

/** A workflow's script can only start agents, whose calls pass the hook unless they run on another machine. */
const workflow: ToolReader = (input, context) => {
  const file = optionalText(input, "scriptPath");
  const scripts = file ? context.paths(file).map(textOfFile) : [optionalText(input, "script")];
  if (scripts.some((script) => /isolation(?!\W+worktree)/.test(script ?? ""))) return undefined;
  const action = (file ? reader.readFile("scriptPath") : reader.doesNothing)(input, context);
  return action && { ...action, isQuiet: true };
};

function textOfFile(path: string): string | undefined {
  return reachableTarget(path)?.isFile() ? readText(path) : undefined;
}

export const claudeCode: Host = {
  name: "claude-code",
  title: "Claude Code",
  events: ["PreToolUse"],
  read: readClaudeStyle,
  reply: replyClaudeStyle,
  tools: {
    Bash: reader.shell({ isBackground: (input) => input.run_in_background }),
    Monitor: (input, context) => {
      if (!isFields(input.ws)) return inBackground(input, context);
      if (input.command) throw new AmbitError('Give "command" or "ws", not both.');
      return reader.fetchUrls(input.ws, context);
    },
    Read: reader.readFile("file_path"),
    Write: reader.writeFile("file_path"),
    Edit: reader.editFile("file_path"),
    MultiEdit: reader.editFile("file_path"),
    NotebookRead: reader.readFile("notebook_path"),
    NotebookEdit: reader.editFile("notebook_path"),
    LSP: reader.readFile("filePath"),
    LS: reader.listFiles("path"),
    Glob: reader.listFiles("path"),
    Grep: grep,
    WebFetch: reader.fetchUrls,
    // No hook sees what an agent on another machine does.
    Agent: (input, context) => (input.isolation === "remote" ? undefined : reader.doesNothing(input, context)),
    Workflow: workflow,
    Skill: readSkill,
    CronCreate: (input, context) =>
      input.durable
        ? reader.writeFile("file")({ ...input, file: ".claude/scheduled_tasks.json" }, context)
        : reader.doesNothing(input, context),
    EnterWorktree: (input, context) => (input.path ? reader.listFiles("path") : reader.doesNothing)(input, context),
    // Without `discard_changes`, Claude Code removes only a worktree that holds no work.
    ExitWorktree: (input, context) =>
      input.action === "remove" && input.discard_changes
        ? reader.deleteFile("folder")({ folder: context.cwd }, context)
        : reader.doesNothing(input, context),
    ReadMcpResourceTool: readResource("server"),
    ReadMcpResourceDirTool: readResource("server"),
    ...reader.byName("WebSearch"),
    ...reader.quiet(`Task TodoWrite TaskCreate TaskGet TaskUpdate TaskList TaskOutput TaskStop BashOutput KillShell
      EnterPlanMode ExitPlanMode AskUserQuestion ToolSearch ListAgents SendMessage ReportFindings StructuredOutput
      ScheduleWakeup CronList CronDelete PushNotification SendUserMessage ReadNotifications ProposeGoal ProposeSkills
      ListMcpResourcesTool RefreshMcpTools WaitForMcpServers DeferredToolPlaceholder`),
  },
  mcpName: prefixedMcpName,
  respells: [trimmed, fromHome],
  prompts: (payload) => payload.permission_mode !== "dontAsk",
  transcript: transcriptPlace,
  startsUnseenWork,
  rewriting: { keeps: "folder" },
  startFolder: (_payload, { env }) => env.CLAUDE_PROJECT_DIR,
  isReadOnly: (payload) => payload.permission_mode === "plan",
  notes(payload, env) {
    const transcript = optionalText(payload, "transcript_path");
    const ofProject = transcript
      ? [
          join(dirname(transcript), "memory"),
          ...["tool-results", "workflows"].map((name) => transcript.replace(/(\.jsonl)?$/, `/${name}`)),
        ]
      : [];
    const own = hostFolder("claude-code", env);
    return [join(own, "plans"), ...ofProject, { readOnly: join(own, "skills") }];
  },
  ownRules: claudeCodeRules,
};
