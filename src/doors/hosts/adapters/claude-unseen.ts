// The calls with which Claude Code starts work that no hook of this session sees.
import type { Fields } from "../../../core/model/fields.ts";
import { pathsIn } from "../../../core/os/entries.ts";
import { optionalText, requiredText } from "../fields.ts";
import type { Caller, ToolUse } from "../host.ts";
import { readSettings } from "../settings.ts";
import { mayRunCommands } from "./claude-skills.ts";
import { subAgentFolder } from "./claude-transcript.ts";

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
