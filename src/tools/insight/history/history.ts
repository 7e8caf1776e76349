import { existsSync, readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { compileFilter } from "../../../core/audit/filter.ts";
import { readBatches } from "../../../core/audit/read.ts";
import { UsageError } from "../../../core/model/errors.ts";
import { type Environment, stateFolder } from "../../../core/os/places.ts";
import { hostFolder } from "../../../doors/hosts/folders.ts";
import type { PastCall } from "./past-call.ts";
import { recordedCall } from "./trail.ts";
import { transcriptCalls } from "./transcript.ts";

const TRANSCRIPT_FOLDERS = [
  ["claude-code", "projects"],
  ["codex", "sessions"],
  ["codex", "archived_sessions"],
] as const;
const PROGRESS_STEP = 500;

export interface HistoryOptions {
  readonly project: string;
  readonly env: Environment;
  /** Transcripts, or folders of them, to read in place of the audit trail and the hosts' own folders. */
  readonly transcripts?: readonly string[];
  readonly since?: Date | undefined;
  readonly agent?: string | undefined;
  /** Gets the records that `since` and `agent` leave out, whose calls a condition may count. */
  readonly onLeftOut?: ((past: PastCall) => void) | undefined;
  readonly onProgress?: (calls: number) => void;
}

export interface HistorySummary {
  /** Calls, by where they were found. */
  recorded: number;
  transcribed: number;
  /** Lines that are not whole. */
  damaged: number;
}

/** Hands each of a project's past calls to `visit`, and keeps none. */
export async function readHistory(options: HistoryOptions, visit: (past: PastCall) => void): Promise<HistorySummary> {
  const { project, env, transcripts = [], since, agent, onLeftOut, onProgress } = options;
  const summary = { recorded: 0, transcribed: 0, damaged: 0 };
  let visited = 0;
  const take = (past: PastCall): void => {
    summary[past.recorded ? "recorded" : "transcribed"] += past.count;
    visit(past);
    if (++visited % PROGRESS_STEP === 0) onProgress?.(visited);
  };

  // The trail knows better than a transcript what became of a guarded session's calls.
  const known = new Set<string>();
  const isNamed = transcripts.length > 0;
  const chosen = compileFilter({ project, since, agent });
  const filter = onLeftOut ? { project } : { project, since, agent };
  for await (const { records, damaged } of isNamed ? [] : readBatches(stateFolder(env), filter)) {
    summary.damaged += damaged;
    for (const record of records) {
      if (TRANSCRIPT_FOLDERS.some(([host]) => host === record.agent)) known.add(record.session);
      const past = recordedCall(record, project);
      if (past) (chosen.passes(record) ? take : onLeftOut)?.(past);
    }
  }

  const missing = transcripts.find((path) => !existsSync(path));
  if (missing) throw new UsageError(`There is no transcript at ${missing}. Name a .jsonl file, or a folder of them.`);
  const ofHosts = TRANSCRIPT_FOLDERS.filter(([host]) => agent === undefined || agent === host)
    .map(([host, folder]) => join(hostFolder(host, env), folder))
    .filter(existsSync);
  const onDamage = (): number => summary.damaged++;
  for (const place of isNamed ? transcripts : ofHosts) {
    const isFolder = statSync(place).isDirectory();
    for (const file of isFolder ? transcriptsIn(place) : [place]) {
      if (since && statSync(file).mtime < since) continue;
      for await (const past of transcriptCalls(file, { project, env, isNamed: !isFolder, known, onDamage })) take(past);
    }
  }
  return summary;
}

function* transcriptsIn(folder: string): Generator<string> {
  for (const entry of readdirSync(folder, { withFileTypes: true })) {
    if (entry.isDirectory()) yield* transcriptsIn(join(folder, entry.name));
    else if (entry.isFile() && entry.name.endsWith(".jsonl")) yield join(folder, entry.name);
  }
}
