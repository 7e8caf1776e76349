// Claude Code calls no hook when a person answers its prompt. Its transcript has the result of each call.
import { unlessThrown } from "../../../core/model/errors.ts";
import type { Fields } from "../../../core/model/fields.ts";
import { reachableTarget } from "../../../core/os/entries.ts";
import { optionalText, valueAt } from "../fields.ts";
import { textFrom } from "./session-log.ts";

const MOST_READ = 8 << 20;

/** Where the result of a call will be written. */
export interface TranscriptPlace {
  readonly file: string;
  readonly offset: number;
  readonly callId: string;
}

/** `started` is for a command that went to the background, and may not have begun yet. */
export type Fate = "ran" | "started" | "declined" | "refused";

/** The folder with the transcripts of a session's sub-agents. */
export function subAgentFolder(transcript: string): string {
  return transcript.replace(/(\.jsonl)?$/, "/subagents");
}

export function transcriptPlace(payload: Fields): TranscriptPlace | undefined {
  const [main, agent, callId] = ["transcript_path", "agent_id", "tool_use_id"].map((key) => optionalText(payload, key));
  if (!main || !callId) return undefined;
  const file = agent ? `${subAgentFolder(main)}/agent-${agent}.jsonl` : main;
  return { file, offset: reachableTarget(file)?.size ?? 0, callId };
}

/** `undefined` while the call has no result. */
export function fateOf({ file, offset, callId }: TranscriptPlace): Fate | undefined {
  for (const line of textFrom(file, offset, MOST_READ).split("\n")) {
    const entry = line.includes(`"tool_use_id":"${callId}"`) ? unlessThrown(() => JSON.parse(line)) : undefined;
    if (entry?.type !== "user" || valueAt(entry, "message", "content", 0, "tool_use_id") !== callId) continue;
    if (entry.toolDenialKind !== undefined) return entry.toolDenialByPerson ? "declined" : "refused";
    return entry.toolUseResult?.backgroundTaskId || entry.toolUseResult?.taskId ? "started" : "ran";
  }
  return undefined;
}
