// The audit trail as `ambit log` prints it: oldest first, with outcomes as they are now.
import { type CompiledFilter, compileFilter, holdingAny, type RecordFilter } from "../../core/audit/filter.ts";
import { changesOutcome, isEnding, Sequels, troubleIn } from "../../core/audit/outcome.ts";
import { type Batch, batchesBackward, type Cursor, readBatches, type StoredRecord } from "../../core/audit/read.ts";
import type { Outcome } from "../../core/model/outcome.ts";
import { openQuestions } from "./entries.ts";

/** Every record that changes another's outcome holds one of these. */
const SEQUEL = holdingAny(['"result":"denied"', '"result":"confirmed"', '"outcome":{']);

export interface LogQuery extends RecordFilter {
  readonly outcomes?: readonly Outcome[] | undefined;
  /** Only the latest so many. */
  readonly last?: number | undefined;
  /** Goes on with new records until this is aborted. */
  readonly follow?: AbortSignal | undefined;
}

export interface LogLine {
  readonly record: StoredRecord;
  /** Given for a question, and for every record where the query names outcomes. */
  readonly outcome?: Outcome | undefined;
}

export interface LogPart {
  readonly lines: readonly LogLine[];
  readonly damaged: number;
}

export class LogReader {
  readonly #state: string;
  readonly #query: LogQuery;
  readonly #filter: CompiledFilter;
  readonly #sequels = new Sequels();
  /** Where the search for sequels has got to. It begins only at the first record that needs them. */
  #learned: Cursor | undefined;

  constructor(stateFolder: string, query: LogQuery) {
    this.#state = stateFolder;
    this.#query = query;
    this.#filter = compileFilter(query);
  }

  async *parts(): AsyncGenerator<LogPart> {
    const { last, follow } = this.#query;
    if (last !== undefined) yield this.#latest(last);
    if (last !== undefined && !follow) return;
    let previous = this.#learned;
    for await (const batch of readBatches(this.#state, this.#filter, { after: previous, follow })) {
      if (batch.records.some((record) => this.#needsOutcome(record))) await this.#learnFrom(previous);
      previous = batch.cursor;
      yield { lines: this.#linesOf(batch, follow !== undefined), damaged: batch.damaged };
    }
  }

  #latest(count: number): LogPart {
    const mayPass = (bytes: Buffer): boolean => this.#filter.mayPass(bytes) || SEQUEL.mayPass(bytes);
    const groups: LogLine[][] = [];
    let [wanted, damaged] = [count, 0];
    for (const batch of batchesBackward(this.#state, { ...SEQUEL, mayPass })) {
      this.#learned ??= batch.cursor;
      this.#learn(batch);
      const lines = this.#linesOf(batch, false);
      groups.push(lines.slice(Math.max(0, lines.length - wanted)));
      wanted -= lines.length;
      damaged += batch.damaged;
      if (wanted <= 0) break;
    }
    return { lines: groups.reverse().flat(), damaged };
  }

  async #learnFrom(start: Cursor | undefined): Promise<void> {
    for await (const batch of readBatches(this.#state, SEQUEL, { after: this.#learned ?? start })) {
      this.#learn(batch);
      this.#learned = batch.cursor;
    }
  }

  /** Most calls end well, and to keep each of those endings would take memory that grows with the log. */
  #learn({ records }: Batch): void {
    for (const record of records) if (changesOutcome(record)) this.#sequels.add(record);
  }

  #needsOutcome({ details }: StoredRecord): boolean {
    return this.#query.outcomes !== undefined || details.pending === true;
  }

  /** A call that is followed has been passed over by the time that it fails, so its ending stands for it. */
  #linesOf({ records }: Batch, isFollowing: boolean): LogLine[] {
    const [{ outcomes }, open] = [this.#query, openQuestions(this.#state)];
    // Only a whole list by outcome is sure to show a held command's outcome on the command's own line.
    const outcomeOf = (record: StoredRecord): Outcome =>
      outcomes && (!isFollowing || outcomes.includes("part-of-call"))
        ? this.#sequels.outcomeOf(record, open)
        : this.#sequels.stateOf(record, open);
    return records.filter(this.#filter.passes).flatMap((record) => {
      if (!this.#needsOutcome(record)) return { record };
      const ofEnding = isFollowing ? troubleIn(record) : undefined;
      const outcome = isEnding(record) ? ofEnding : outcomeOf(record);
      return !outcomes || (outcome && outcomes.includes(outcome)) ? { record, outcome } : [];
    });
  }
}
