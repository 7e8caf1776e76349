import { rmSync } from "node:fs";
import { basename, join } from "node:path";
import { setImmediate as letOthersRun } from "node:timers/promises";
import { compileFilter } from "../../core/audit/filter.ts";
import { logFiles } from "../../core/audit/layout.ts";
import { isByPerson, isEnding, troubleIn } from "../../core/audit/outcome.ts";
import { batchesBackwardIn, batchesIn, type Cursor, stillHolds } from "../../core/audit/read.ts";
import { unlessThrown } from "../../core/model/errors.ts";
import type { AuditRecord } from "../../core/model/record.ts";
import { pathsIn } from "../../core/os/entries.ts";
import { readStored, writeStored } from "../../core/state/json-file.ts";
import { SESSION_INDEX } from "../../core/state/layout.ts";
import type { SessionName, SessionSummary } from "./shapes.ts";

/** A summary is stored again once this much more of its file has been read. */
const STORE_EVERY_BYTES = 1 << 20;
const EVERY_RECORD = compileFilter({});

/** What the log alone says of a session. Those of two parts of the log add up to that of both. */
export type Tally = Omit<SessionSummary, "changes" | "questions"> & {
  /** The time of its last record, a person's included. */
  readonly latest: number;
};

interface FileSummary {
  cursor: Cursor | undefined;
  storedAt: number;
  readonly tallies: Map<string, Tally>;
}

export const keyOf = ({ session, project }: SessionName): string => `${project}\0${session}`;

export function tallyOf(record: AuditRecord): Tally {
  const [time, trouble] = [Date.parse(record.time), troubleIn(record)];
  const isAgents = !isByPerson(record);
  return {
    session: record.session,
    project: record.details.project ?? "",
    agents: isAgents ? [record.agent] : [],
    start: isAgents ? time : Number.MAX_SAFE_INTEGER,
    end: isAgents ? time : 0,
    latest: time,
    calls: Number(isAgents && !isEnding(record) && record.details.call === undefined),
    refusals: Number(trouble === "refused"),
    failures: Number(trouble === "failed" || trouble === "timed-out"),
  };
}

export function addTally(tallies: Map<string, Tally>, more: Tally): void {
  const key = keyOf(more);
  const known = tallies.get(key);
  if (!known) return void tallies.set(key, more);
  const isNew = (agent: string): boolean => !known.agents.includes(agent);
  tallies.set(key, {
    session: known.session,
    project: known.project,
    agents: more.agents.some(isNew) ? known.agents.concat(more.agents.filter(isNew)).sort() : known.agents,
    start: Math.min(known.start, more.start),
    end: Math.max(known.end, more.end),
    latest: Math.max(known.latest, more.latest),
    calls: known.calls + more.calls,
    refusals: known.refusals + more.refusals,
    failures: known.failures + more.failures,
  });
}

/** The sessions in each file of the log. It is a cache: all of it follows from the log, which is read only once. */
export class SessionIndex {
  readonly #state: string;
  readonly #folder: string;
  readonly #files = new Map<number, FileSummary>();
  #reading: Promise<void> | undefined;

  constructor(stateFolder: string) {
    this.#state = stateFolder;
    this.#folder = join(stateFolder, SESSION_INDEX.path);
  }

  /** Reads what is new in the log, the latest file first. */
  catchUp(): Promise<void> {
    this.#reading ??= this.#read().finally(() => {
      this.#reading = undefined;
    });
    return this.#reading;
  }

  /** As far as the log has been read. */
  tallies(): Tally[] {
    const all = new Map<string, Tally>();
    for (const file of logFiles(this.#state))
      for (const tally of this.#files.get(file)?.tallies.values() ?? []) addTally(all, tally);
    return [...all.values()];
  }

  /** The offset before which a file is known to hold no record of a session. */
  firstOffset(file: number, name: SessionName): number {
    const { cursor, tallies } = this.#summaryOf(file);
    return tallies.has(keyOf(name)) ? 0 : (cursor?.offset ?? 0);
  }

  async #read(): Promise<void> {
    const files = logFiles(this.#state);
    for (const path of pathsIn(this.#folder, ".json"))
      if (!files.includes(Number(basename(path, ".json")))) rmSync(path, { force: true });
    for (const file of files.toReversed()) {
      const summary = this.#summaryOf(file);
      await this.#readInto(summary, file);
      const { cursor, tallies, storedAt } = summary;
      if (!cursor || cursor.offset - storedAt < STORE_EVERY_BYTES) continue;
      summary.storedAt = cursor.offset;
      // On a full or read-only disk, the file is only read again the next time.
      unlessThrown(() =>
        writeStored(this.#pathOf(file), SESSION_INDEX.version, { cursor, tallies: [...tallies.values()] }),
      );
    }
  }

  /** A file that was never read is read from its end, so that the latest sessions can be listed at once. */
  async #readInto(summary: FileSummary, file: number): Promise<void> {
    const from = summary.cursor;
    if (!from) summary.tallies.clear();
    const batches = from
      ? batchesIn(this.#state, file, EVERY_RECORD, from.offset)
      : batchesBackwardIn(this.#state, file, EVERY_RECORD);
    let end: Cursor | undefined;
    for (const { records, cursor } of batches) {
      for (const record of records) addTally(summary.tallies, tallyOf(record));
      end ??= cursor;
      if (from) summary.cursor = cursor;
      await letOthersRun();
    }
    summary.cursor ??= end;
  }

  #summaryOf(file: number): FileSummary {
    const known = this.#files.get(file) ?? this.#stored(file);
    const holds = known && (!known.cursor || stillHolds(this.#state, known.cursor));
    const summary = holds ? known : { cursor: undefined, storedAt: 0, tallies: new Map() };
    this.#files.set(file, summary);
    return summary;
  }

  #stored(file: number): FileSummary | undefined {
    const stored = unlessThrown(() =>
      readStored<{ cursor: Cursor; tallies: Tally[] }>(this.#pathOf(file), SESSION_INDEX.version),
    );
    if (!stored) return undefined;
    const tallies = new Map(stored.tallies.map((tally) => [keyOf(tally), tally]));
    return { cursor: stored.cursor, storedAt: stored.cursor.offset, tallies };
  }

  #pathOf(file: number): string {
    return join(this.#folder, `${file}.json`);
  }
}
