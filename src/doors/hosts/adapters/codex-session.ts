// Codex tells a hook neither where its session began nor which sandbox the person chose. Its transcript has both.
// A session without one (`--ephemeral`) is judged by the command line that started it.
import { closeSync, existsSync, fstatSync, openSync, readlinkSync, readSync } from "node:fs";
import { resolve } from "node:path";
import type { Fields } from "../../../core/model/fields.ts";
import { optionalText } from "../fields.ts";
import type { Caller } from "../host.ts";
import { type HostProcess, hostProcess, optionValues } from "../host-process.ts";

/** Quotes inside the text of a message are escaped, so only Codex's own records can match these. */
const FIRST_FOLDER = /"cwd":("(?:\\.|[^"\\])*")/;
const MODE_KEY = '"sandbox_policy":{"type":"';
const CHUNK = 1 << 16;

export function codexStartFolder(payload: Fields, { pid }: Pick<Caller, "pid">): string | undefined {
  const transcript = optionalText(payload, "transcript_path");
  if (transcript) {
    const [, quoted] = FIRST_FOLDER.exec(reading(transcript, (file) => chunkAt(file, 0).toString()) ?? "") ?? [];
    return quoted && JSON.parse(quoted);
  }
  const codex = codexProcess(pid);
  const [given = ""] = optionValues(codex?.words ?? [], "-C", "--cd");
  return codex && resolve(readlinkSync(`/proc/${codex.pid}/cwd`), given);
}

export function isCodexReadOnly(payload: Fields, hookPid: number): boolean {
  const transcript = optionalText(payload, "transcript_path");
  if (transcript) return reading(transcript, latestMode) === "read-only";
  const words = codexProcess(hookPid)?.words;
  const names = (mode: RegExp): boolean => words?.some((word) => mode.test(word)) ?? false;
  // It is also the default of `codex exec`.
  return names(/read-only/) || (words !== undefined && !names(/workspace-write|danger|^--full-auto$|^--yolo$/));
}

function codexProcess(hookPid: number): HostProcess | undefined {
  const host = hostProcess(hookPid);
  return /codex[^/]*$/.test(host?.words[0] ?? "") ? host : undefined;
}

function latestMode(file: number): string | undefined {
  for (let end = fstatSync(file).size; end > 0; end -= CHUNK) {
    const chunk = chunkAt(file, Math.max(end - CHUNK, 0));
    const found = chunk.lastIndexOf(MODE_KEY, CHUNK);
    const start = found + MODE_KEY.length;
    if (found >= 0) return chunk.toString("latin1", start, chunk.indexOf('"', start));
  }
  return undefined;
}

/** Reaches a little into the next chunk, so that no key is cut in two. */
function chunkAt(file: number, position: number): Buffer {
  const buffer = Buffer.allocUnsafe(CHUNK + 2 * MODE_KEY.length);
  return buffer.subarray(0, readSync(file, buffer, 0, buffer.length, position));
}

function reading<T>(path: string, read: (file: number) => T): T | undefined {
  if (!existsSync(path)) return undefined;
  const file = openSync(path, "r");
  try {
    return read(file);
  } finally {
    closeSync(file);
  }
}
