import { dirname } from "node:path";
import type { AuditRecord } from "../model/record.ts";
import { DeferredFlush } from "../os/deferred-flush.ts";
import { reachableTarget } from "../os/entries.ts";
import { newRecordId } from "../state/ids.ts";

const PERIOD_MS = 5000;

interface Tally {
  readonly first: AuditRecord;
  unwritten: number;
}

/**
 * Records allowed reads as counts per folder. The first read in a folder is written before it acts, so even
 * `kill -9` hides no folder. Those that follow within the period are written together at its end.
 */
export class ReadCounts {
  readonly #write: (record: AuditRecord) => void;
  readonly #tallies = new Map<string, Tally>();
  readonly #later = new DeferredFlush(() => this.#endPeriod());
  #isBehind = false;

  constructor(write: (record: AuditRecord) => void) {
    this.#write = write;
  }

  add(record: AuditRecord, path: string): void {
    if (this.#isBehind) this.#writeCounts();
    const folder = folderOf(path);
    const key = `${record.agent}\0${record.session}\0${record.rule}\0${folder}`;
    const tally = this.#tallies.get(key);
    if (tally) tally.unwritten++;
    else {
      const first = { ...record, target: folder, details: { ...record.details, effects: undefined, count: 1 } };
      this.#write(first);
      this.#tallies.set(key, { first, unwritten: 0 });
    }
    this.#later.schedule(PERIOD_MS);
  }

  /** Makes the next read prove that the log can be written before it passes. */
  distrustLog(): void {
    this.#isBehind = true;
  }

  close(): void {
    this.#later.flush();
    this.#writeCounts();
  }

  #endPeriod(): void {
    try {
      this.#writeCounts();
    } catch {
      // The counts are kept, and reads are refused until they are written.
      this.distrustLog();
    }
  }

  #writeCounts(): void {
    const time = new Date().toISOString();
    for (const [key, { first, unwritten: count }] of this.#tallies) {
      if (count > 0) this.#write({ ...first, id: newRecordId(), time, details: { ...first.details, count } });
      this.#tallies.delete(key);
    }
    this.#isBehind = false;
  }
}

/** Listing or searching a folder counts for that folder, not its parent. */
function folderOf(path: string): string {
  return reachableTarget(path)?.isDirectory() ? path : dirname(path);
}
