import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { type Cursor, readBatches, type StoredRecord } from "../../core/audit/read.ts";
import { AmbitError, codeOf, messageOf } from "../../core/model/errors.ts";
import { tryLock } from "../../core/os/lock.ts";
import { secureFileKey } from "../../core/state/file-key.ts";
import { readStored, writeStored } from "../../core/state/json-file.ts";
import { EXPORT_PROGRESS } from "../../core/state/layout.ts";
import { HttpFailure } from "./http-failure.ts";
import type { Sink } from "./sink.ts";

const RETRY_MS = 3000;

interface Progress {
  readonly cursor?: Cursor | undefined;
  /** The number of the last record sent. */
  readonly seq?: number | undefined;
}

export interface ExportOptions {
  /** Sends what was sent before, too. */
  readonly restart?: boolean | undefined;
  /** Keeps sending new records, and retries a failure, until this is aborted. */
  readonly follow?: AbortSignal | undefined;
  onSent?(total: number): void;
  onWarning?(message: string): void;
}

/** Sends the records that this destination has not had, and gives their number. Each arrives at least once. */
export async function exportRecords(stateFolder: string, sink: Sink, options: ExportOptions = {}): Promise<number> {
  const place = join(stateFolder, EXPORT_PROGRESS.path, secureFileKey(sink.address.href));
  const release = tryLock(`${place}.lock`);
  if (!release) throw new AmbitError(`Another export to ${sink.address.host} is running. Let it finish, or end it.`);
  try {
    let progress = (options.restart ? undefined : readStored<Progress>(`${place}.json`, EXPORT_PROGRESS.version)) ?? {};
    let total = 0;
    const batches = readBatches(stateFolder, {}, { after: progress.cursor, follow: options.follow });
    for await (const { records, cursor } of batches) {
      const missed = (records[0]?.seq ?? 0) - (progress.seq ?? Number.POSITIVE_INFINITY) - 1;
      if (missed > 0)
        options.onWarning?.(`${missed} records left the log before they were exported. Export more often.`);
      if (records.length > 0 && !(await deliver(sink, records, options))) break;
      progress = { cursor, seq: records.at(-1)?.seq ?? progress.seq };
      writeStored(`${place}.json`, EXPORT_PROGRESS.version, progress);
      total += records.length;
      options.onSent?.(total);
    }
    return total;
  } finally {
    release();
  }
}

async function deliver(sink: Sink, records: readonly StoredRecord[], options: ExportOptions): Promise<boolean> {
  while (!options.follow?.aborted) {
    try {
      await sink.send(records);
      return true;
    } catch (error) {
      const problem = `${sink.address.host} did not take the records (${messageOf(error) || codeOf(error)}).`;
      if (!options.follow) throw new AmbitError(`${problem} Nothing is lost: the next export starts with them.`);
      options.onWarning?.(`${problem} Trying again.`);
      const wait = Math.max(RETRY_MS, (error instanceof HttpFailure && error.waitMs) || 0);
      await sleep(wait, undefined, { signal: options.follow }).catch(() => {});
    }
  }
  return false;
}
