// Codex tells a hook neither where its session began nor which sandbox the person chose. Its transcript has both.
// A session without one (`--ephemeral`) is judged by the command line that started it.
import { readlinkSync } from "node:fs";
import { resolve } from "node:path";
import type { Fields } from "../../../core/model/fields.ts";
import { optionalText } from "../fields.ts";
import type { Caller } from "../host.ts";
import { type HostProcess, hostProcess, optionValues } from "../host-process.ts";
import { lastEntry, textFrom } from "./session-log.ts";

/** Quotes inside the text of a message are escaped, so only Codex's own records can match these. */
const FIRST_FOLDER = /"cwd":("(?:\\.|[^"\\])*")/;
const MODE_KEY = '"sandbox_policy":{"type":"';

export function codexStartFolder(payload: Fields, { pid }: Pick<Caller, "pid">): string | undefined {
  const transcript = optionalText(payload, "transcript_path");
  if (transcript) {
    const [, quoted] = FIRST_FOLDER.exec(textFrom(transcript, 0)) ?? [];
    return quoted && JSON.parse(quoted);
  }
  const codex = codexProcess(pid);
  const [given = ""] = optionValues(codex?.words ?? [], "-C", "--cd");
  return codex && resolve(readlinkSync(`/proc/${codex.pid}/cwd`), given);
}

export function isCodexReadOnly(payload: Fields, hookPid: number): boolean {
  const transcript = optionalText(payload, "transcript_path");
  if (transcript) return lastEntry(transcript, [MODE_KEY])?.startsWith(`${MODE_KEY}read-only"`) === true;
  const words = codexProcess(hookPid)?.words;
  const names = (mode: RegExp): boolean => words?.some((word) => mode.test(word)) ?? false;
  // It is also the default of `codex exec`.
  return names(/read-only/) || (words !== undefined && !names(/workspace-write|danger|^--full-auto$|^--yolo$/));
}

function codexProcess(hookPid: number): HostProcess | undefined {
  const host = hostProcess(hookPid);
  return /codex[^/]*$/.test(host?.words[0] ?? "") ? host : undefined;
}
