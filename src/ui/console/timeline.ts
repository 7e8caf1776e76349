import { compileFilter } from "../../core/audit/filter.ts";
import { statusOf } from "../../core/audit/format.ts";
import type { Batch, StoredRecord } from "../../core/audit/read.ts";
import type { AuditRecord } from "../../core/model/record.ts";
import { Chart } from "./chart.ts";
import type { Kind, Row, Snapshot, TimelineQuery } from "./protocol.ts";

const KIND_OF = { allowed: "allowed", pending: "asked", confirmed: "asked", denied: "denied" } as const;
/** An outcome comes soon after its call, so few are ever met without it. */
const MOST_LOOSE_OUTCOMES = 10_000;

/** The newest records that pass a query, and the chart of them. It grows at both ends of the log. */
export class Timeline {
  readonly #query: TimelineQuery;
  readonly #chart: Chart;
  readonly #isWanted: (record: AuditRecord) => boolean;
  /** Outcome records met while reading backwards, before their calls. */
  readonly #looseOutcomes = new Map<string, Row["outcome"]>();
  #rows: Row[] = [];
  #damaged = 0;

  constructor(query: TimelineQuery) {
    this.#query = query;
    this.#chart = new Chart(query.period);
    const { passes } = compileFilter({ op: query.op });
    const text = query.text?.trim().toLowerCase();
    this.#isWanted = (record) => passes(record) && (!text || mentions(record, text));
  }

  /** Moves on as time passes. */
  get chartStart(): number {
    return this.#chart.start;
  }

  /** Takes the records just before those that it has. False once older ones can change nothing. */
  addOlder({ records, damaged }: Batch): boolean {
    this.#damaged += damaged;
    const { chartStart } = this;
    for (const record of records.toReversed()) {
      const { id, details } = record;
      if (details.outcome) {
        if (this.#hasRoom && this.#looseOutcomes.size < MOST_LOOSE_OUTCOMES)
          this.#looseOutcomes.set(id, details.outcome);
        continue;
      }
      const row = this.#count(record, chartStart);
      if (row && this.#hasRoom) this.#rows.push({ ...row, outcome: this.#looseOutcomes.get(id) });
      this.#looseOutcomes.delete(id);
    }
    return this.#hasRoom || records.length === 0 || records.some(({ time }) => Date.parse(time) >= chartStart);
  }

  addNewer({ records, damaged }: Batch): void {
    this.#damaged += damaged;
    const { chartStart } = this;
    const outcomes = new Map(records.flatMap(({ id, details }) => (details.outcome ? [[id, details.outcome]] : [])));
    const added = records.flatMap((record) => this.#count(record, chartStart) ?? []);
    this.#rows = [...added.reverse(), ...this.#rows]
      .slice(0, this.#query.rows)
      .map((row) => ({ ...row, outcome: outcomes.get(row.record.id) ?? row.outcome }));
  }

  snapshot(isReading: boolean): Snapshot {
    return { rows: this.#rows, ...this.#chart.summary(this.#query.agent), damaged: this.#damaged, isReading };
  }

  get #hasRoom(): boolean {
    return this.#rows.length < this.#query.rows;
  }

  /** Counts a record for the chart, and gives its row if it belongs in the list. */
  #count(record: StoredRecord, chartStart: number): Row | undefined {
    const status = statusOf(record);
    if (status === "outcome" || !this.#isWanted(record)) return undefined;
    const kind: Kind = KIND_OF[status];
    const time = Date.parse(record.time);
    if (time >= chartStart && !isPersons(record)) this.#chart.add(time, record.agent, kind, record.details.count ?? 1);

    const { agent = record.agent, kind: wantedKind = kind, until = Number.POSITIVE_INFINITY } = this.#query;
    const isListed = agent === record.agent && wantedKind === kind && !(time >= until);
    return isListed ? { status, record } : undefined;
  }
}

/** An approval, undo or revocation is recorded, but is not an agent's call. */
function isPersons({ rule, details }: AuditRecord): boolean {
  return details.askedBy !== undefined || details.undoes !== undefined || rule === "revoked";
}

function mentions({ target, rule, id, session, details }: AuditRecord, text: string): boolean {
  const holds = (field: unknown): boolean => typeof field === "string" && field.toLowerCase().includes(text);
  return [target, rule, id, session].some(holds) || (details.effects ?? []).some((effect) => holds(effect.target));
}
