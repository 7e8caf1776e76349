import { changesOutcome, isEnding, type OpenQuestions, Sequels, undoneIn } from "../../core/audit/outcome.ts";
import type { Batch, StoredRecord } from "../../core/audit/read.ts";
import type { Outcome } from "../../core/model/outcome.ts";
import type { AuditRecord } from "../../core/model/record.ts";
import { Chart } from "./chart.ts";
import { entryOf, listedBy } from "./entries.ts";
import type { ActivityQuery, ActivitySnapshot, Entry } from "./shapes.ts";

/** A call mostly ends within this many records of its start. */
const RECENT = 2000;
const NO_QUESTIONS: OpenQuestions = { waits: () => false, isApproved: () => false };

/** With its place in the log, as `seq` starts anew when a log is archived. */
type Placed<T> = readonly [place: number, T];

/**
 * The newest records that pass a query, and the chart of them. It grows at both ends of the log. The outcomes of
 * questions and of recent records are worked out for each snapshot. Only the others are counted once and dropped.
 */
export class Timeline {
  /** An undo or a late ending has changed a record that was already counted. Begin a new timeline. */
  isStale = false;
  readonly #query: ActivityQuery;
  readonly #isListed: (record: AuditRecord) => boolean;
  readonly #sequels = new Sequels();
  readonly #chart: Chart;
  /** Oldest first, whether they pass or not. */
  readonly #recent: Placed<StoredRecord>[] = [];
  readonly #questions: Placed<StoredRecord>[] = [];
  #rows: Placed<Entry>[] = [];
  #places = { oldest: 0, newest: 0 };
  #hasDropped = false;
  #damaged = 0;

  constructor(query: ActivityQuery) {
    const { session, project, op, text } = query;
    this.#query = query;
    this.#chart = new Chart(query);
    this.#isListed = listedBy({ session, project, op, text });
  }

  /** Takes the records just before those that it has. False once older ones can change nothing. */
  addOlder({ records, damaged }: Batch): boolean {
    this.#damaged += damaged;
    for (const record of records.toReversed()) {
      this.#sequels.add(record);
      if (isEnding(record)) continue;
      const placed = [this.#places.oldest--, record] as const;
      if (this.#recent.length < RECENT && !this.#hasDropped) this.#recent.unshift(placed);
      else this.#settle(placed);
    }
    const oldest = this.#rows.length > this.#query.rows ? Number.POSITIVE_INFINITY : (this.#query.since ?? 0);
    const start = Math.min(this.#chart.start, oldest);
    return records.length === 0 || records.some(({ time }) => Date.parse(time) >= start);
  }

  addNewer({ records, damaged }: Batch): void {
    this.#damaged += damaged;
    for (const record of records) {
      this.#sequels.add(record);
      const ends = isEnding(record);
      const changed = [...(ends && changesOutcome(record) ? [record.id] : []), ...undoneIn(record)];
      // To undo an undo brings back the calls that it took back, however old they are.
      const isRecent = (id: string): boolean =>
        this.#recent.findLast(([, each]) => each.id === id && each.details.undoes === undefined) !== undefined;
      this.isStale ||= this.#hasDropped && !changed.every(isRecent);
      if (!ends) this.#recent.push([++this.#places.newest, record]);
    }
    for (const placed of this.#recent.splice(0, this.#recent.length - RECENT)) this.#settle(placed);
  }

  snapshot(open: OpenQuestions): Omit<ActivitySnapshot, "isReading"> {
    const [chart, rows] = [new Chart(this.#query, this.#chart), [...this.#rows]];
    for (const [place, record] of [...this.#questions, ...this.#recent.filter(([, each]) => this.#isListed(each))]) {
      const outcome = this.#sequels.outcomeOf(record, open);
      chart.add(Date.parse(record.time), record.agent, outcome);
      if (this.#isRow(record, outcome)) rows.push([place, entryOf(record, this.#sequels, open)]);
    }
    const shown = newest(rows, this.#query.rows).map(([, entry]) => entry);
    return { rows: shown, hasMore: rows.length > shown.length, ...chart.summary(), damaged: this.#damaged };
  }

  #settle([place, record]: Placed<StoredRecord>): void {
    this.#hasDropped = true;
    const isListed = this.#isListed(record);
    if (isListed && this.#sequels.hangsOnAnswer(record)) return void this.#questions.push([place, record]);
    if (isListed) {
      const outcome = this.#sequels.outcomeOf(record, NO_QUESTIONS);
      this.#chart.add(Date.parse(record.time), record.agent, outcome);
      const hasRoom = this.#rows.length <= this.#query.rows || place > (this.#rows[0]?.[0] ?? 0);
      if (hasRoom && this.#isRow(record, outcome))
        this.#rows.push([place, entryOf(record, this.#sequels, NO_QUESTIONS)]);
      if (this.#rows.length > 2 * (this.#query.rows + 1)) this.#rows = newest(this.#rows, this.#query.rows + 1);
    }
    this.#sequels.forget(record.id);
  }

  #isRow({ agent, seq, time }: StoredRecord, outcome: Outcome): boolean {
    const { agent: wanted = agent, outcomes, since = 0, until = Infinity, before = Infinity } = this.#query;
    const moment = Date.parse(time);
    return (
      wanted === agent && (outcomes?.includes(outcome) ?? true) && !(moment < since || moment >= until || seq >= before)
    );
  }
}

function newest<T>(rows: readonly Placed<T>[], count: number): Placed<T>[] {
  return rows.toSorted(([a], [b]) => b - a).slice(0, count);
}
