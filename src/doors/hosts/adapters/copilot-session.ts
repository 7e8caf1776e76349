// Copilot's plan mode judges a command by its words, which a rewrite hides. Its log of events has the mode.
import { closeSync, openSync, readSync } from "node:fs";
import { join } from "node:path";
import type { Fields } from "../../../core/model/fields.ts";
import { reachableTarget } from "../../../core/os/entries.ts";
import type { Environment } from "../../../core/os/places.ts";
import { hostFolder } from "../folders.ts";
import { hostProcess, optionValues } from "../host-process.ts";

/** A message names its mode unless that is the usual one. Quotes inside a text are escaped, so no text can match. */
const MODE_KEYS = ['"newMode":"', '"agentMode":"', '"type":"user.message"'];
const [CHUNK, OVERLAP] = [1 << 16, 32];

export function isCopilotPlanning(payload: Fields, hookPid: number, env: Environment): boolean {
  const session = String(payload.sessionId ?? payload.session_id);
  // As the hook sees it, since a launched agent has a private home.
  const file = join(`/proc/${hookPid}/root`, hostFolder("copilot", env), "session-state", session, "events.jsonl");
  const logged = isPlanningIn(file);
  if (logged !== undefined) return logged;
  const words = hostProcess(hookPid)?.words ?? [];
  return words.includes("--plan") || optionValues(words, "--mode")[0] === "plan";
}

function isPlanningIn(file: string): boolean | undefined {
  const stats = reachableTarget(file);
  if (!stats?.isFile()) return undefined;
  const descriptor = openSync(file, "r");
  try {
    const buffer = Buffer.allocUnsafe(CHUNK + OVERLAP);
    for (let end = stats.size; end > 0; end -= CHUNK) {
      const start = Math.max(end - CHUNK, 0);
      const chunk = buffer.subarray(0, readSync(descriptor, buffer, 0, buffer.length, start));
      const last = Math.max(...MODE_KEYS.map((key) => chunk.lastIndexOf(key, end - start - 1)));
      if (last >= 0) return /^"\w+":"plan"/.test(chunk.toString("latin1", last, last + OVERLAP));
    }
    return undefined;
  } finally {
    closeSync(descriptor);
  }
}
