// The calls with which Claude Code starts work that no hook of this session sees.
import { existsSync } from "node:fs";
import { join } from "node:path";
import type { Fields } from "../../../core/model/fields.ts";
import { pathsIn } from "../../../core/os/entries.ts";
import { readText } from "../../settings/settings-file.ts";
import { optionalText, requiredText } from "../fields.ts";
import { hostFolder } from "../folders.ts";
import type { Caller, ToolUse } from "../host.ts";
import { claudePlugins } from "../own-rules/claude-code.ts";
import { readSettings } from "../settings.ts";
import { subAgentFolder } from "./claude-transcript.ts";

const INLINE_COMMAND = /!`|```!/;

export async function startsUnseenWork(
  { tool, input }: ToolUse,
  payload: Fields,
  caller: Caller,
  isCaught: boolean,
): Promise<boolean> {
  if (tool === "SendMessage") return !(await isOwnAgent(requiredText(input, "to"), payload));
  return tool === "Skill" && !isCaught && (await mayRunCommands(input, caller));
}

/** Any other name may be that of another session, which need not be guarded. */
async function isOwnAgent(name: string, payload: Fields): Promise<boolean> {
  if (name === "main" && payload.agent_id !== undefined) return true;
  const transcript = optionalText(payload, "transcript_path");
  for (const file of transcript ? pathsIn(subAgentFolder(transcript), ".meta.json") : []) {
    if (file.endsWith(`/agent-${name}.meta.json`) || (await readSettings(file)).name === name) return true;
  }
  return false;
}

/** A skill that is not found may lie in any folder of the project. Its arguments are put into its text. */
async function mayRunCommands(input: Fields, caller: Caller): Promise<boolean> {
  const name = requiredText(input, "skill").trim().replace(/^\//, "");
  const { project, cwd, env } = caller;
  const homes = [...[project, cwd].map((folder) => join(folder, ".claude")), hostFolder("claude-code", env)];
  const [plugin = "", ...rest] = name.split(":");
  const filesIn = (folder: string, path: string): string[] =>
    [`skills/${path}/SKILL.md`, `commands/${path}.md`].map((file) => join(folder, file));
  const files = [
    ...homes.flatMap((home) => filesIn(home, name.replaceAll(":", "/"))),
    ...(await claudePlugins(caller, plugin)).flatMap((folder) => filesIn(folder, rest.join("/"))),
  ].filter((file) => existsSync(file));
  const texts = [...files.map(readText), optionalText(input, "args")];
  return files.length === 0 || texts.some((text) => INLINE_COMMAND.test(text ?? ""));
}
