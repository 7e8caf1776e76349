import { OUTCOMES, type Outcome, type OutcomeCounts } from "../../core/model/outcome.ts";
import type { ActivityQuery, ActivitySnapshot } from "./shapes.ts";

const MOST_AGENTS = 50;

/** Counts records by bar, agent and outcome, over a period that ends now. */
export class Chart {
  readonly #query: ActivityQuery;
  readonly #step: number;
  /** By the number of steps since 1970, then by agent. */
  readonly #counts: Map<number, Map<string, OutcomeCounts>>;

  constructor(query: ActivityQuery, from?: Chart) {
    this.#query = query;
    this.#step = query.chart.minutes * 60_000;
    this.#counts = from ? structuredClone(from.#counts) : new Map();
  }

  /** The time at which the first bar begins. */
  get start(): number {
    return (Math.floor(Date.now() / this.#step) - this.#query.chart.bars + 1) * this.#step;
  }

  add(time: number, agent: string, outcome: Outcome): void {
    if (!(time >= this.start)) return;
    const byAgent = slotOf(this.#counts, Math.floor(time / this.#step), () => new Map<string, OutcomeCounts>());
    addTo(slotOf(byAgent, agent, Object), { [outcome]: 1 }, [outcome]);
  }

  summary(): Pick<ActivitySnapshot, "bars" | "agents"> {
    const { chart, agent: shownAgent, outcomes = OUTCOMES } = this.#query;
    const sums = new Map<string, OutcomeCounts>();
    const first = this.start / this.#step;
    const bars = Array.from({ length: chart.bars }, (_, offset) => {
      const [index, counts] = [first + offset, {}];
      for (const [agent, own] of this.#counts.get(index) ?? []) {
        addTo(slotOf(sums, agent, Object), own, OUTCOMES);
        if (shownAgent === undefined || agent === shownAgent) addTo(counts, own, new Set(outcomes));
      }
      return { start: index * this.#step, end: (index + 1) * this.#step, counts };
    });
    const agents = [...sums]
      .map(([agent, counts]) => ({ agent, counts }))
      .sort((a, b) => totalOf(b.counts) - totalOf(a.counts));
    return { bars, agents: agents.slice(0, MOST_AGENTS) };
  }
}

function addTo(sum: OutcomeCounts, counts: OutcomeCounts, outcomes: Iterable<Outcome>): void {
  for (const outcome of outcomes) if (counts[outcome]) sum[outcome] = (sum[outcome] ?? 0) + counts[outcome];
}

function totalOf(counts: OutcomeCounts): number {
  return Object.values(counts).reduce((sum, count) => sum + count, 0);
}

function slotOf<Key, Value>(map: Map<Key, Value>, key: Key, create: () => Value): Value {
  const value = map.get(key) ?? create();
  map.set(key, value);
  return value;
}
