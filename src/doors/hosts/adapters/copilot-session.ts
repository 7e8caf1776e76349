// Copilot's plan mode judges a command by its words, which a rewrite hides. Its log of events has the mode.
import { join } from "node:path";
import type { Fields } from "../../../core/model/fields.ts";
import type { Environment } from "../../../core/os/places.ts";
import { hostFolder } from "../folders.ts";
import { hostProcess, optionValues } from "../host-process.ts";
import { lastEntry } from "./session-log.ts";

/** A message names its mode unless that is the usual one. Quotes inside a text are escaped, so no text can match. */
const MODE_KEYS = ['"newMode":"', '"agentMode":"', '"type":"user.message"'];

export function isCopilotPlanning(payload: Fields, hookPid: number, env: Environment): boolean {
  const session = String(payload.sessionId ?? payload.session_id);
  // As the hook sees it, since a launched agent has a private home.
  const file = join(`/proc/${hookPid}/root`, hostFolder("copilot", env), "session-state", session, "events.jsonl");
  const logged = lastEntry(file, MODE_KEYS);
  if (logged !== undefined) return /^"\w+":"plan"/.test(logged);
  const words = hostProcess(hookPid)?.words ?? [];
  return words.includes("--plan") || optionValues(words, "--mode")[0] === "plan";
}
