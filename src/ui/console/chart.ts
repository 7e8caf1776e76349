import {
  type Bar,
  type Counts,
  KINDS,
  type Kind,
  PERIODS,
  type Snapshot,
  type TimelineQuery,
  totalOf,
} from "./protocol.ts";

const MOST_AGENTS = 50;

const noCounts = (): Counts => ({ allowed: 0, asked: 0, denied: 0 });

/** Counts calls by bar and agent over a period that ends now. */
export class Chart {
  readonly #bars: number;
  readonly #step: number;
  /** By the number of steps since 1970, then by agent. */
  readonly #counts = new Map<number, Map<string, Counts>>();

  constructor(period: TimelineQuery["period"]) {
    this.#bars = PERIODS[period].bars;
    this.#step = PERIODS[period].minutes * 60_000;
  }

  /** The time at which the first bar begins. */
  get start(): number {
    return (Math.floor(Date.now() / this.#step) - this.#bars + 1) * this.#step;
  }

  add(time: number, agent: string, kind: Kind, calls: number): void {
    const index = Math.floor(time / this.#step);
    const byAgent = entryOf(this.#counts, index, () => new Map<string, Counts>());
    entryOf(byAgent, agent, noCounts)[kind] += calls;
  }

  /** The bars of one agent, or of all, and every agent's sum. */
  summary(shownAgent: string | undefined): Pick<Snapshot, "bars" | "agents"> {
    const first = this.start / this.#step;
    for (const index of this.#counts.keys()) if (!(index >= first)) this.#counts.delete(index);

    const sums = new Map<string, Counts>();
    const bars = Array.from({ length: this.#bars }, (_, offset): Bar => {
      const index = first + offset;
      const bar = noCounts();
      for (const [agent, counts] of this.#counts.get(index) ?? []) {
        addTo(entryOf(sums, agent, noCounts), counts);
        if (shownAgent === undefined || agent === shownAgent) addTo(bar, counts);
      }
      return { start: index * this.#step, end: (index + 1) * this.#step, ...bar };
    });
    const agents = [...sums].map(([agent, counts]) => ({ agent, ...counts })).sort((a, b) => totalOf(b) - totalOf(a));
    return { bars, agents: agents.slice(0, MOST_AGENTS) };
  }
}

function addTo(sum: Counts, counts: Counts): void {
  for (const kind of KINDS) sum[kind] += counts[kind];
}

function entryOf<Key, Value>(map: Map<Key, Value>, key: Key, create: () => Value): Value {
  const value = map.get(key) ?? create();
  map.set(key, value);
  return value;
}
