import { setTimeout as sleep } from "node:timers/promises";

/** One comparison, made within one run. Times are in microseconds. */
export interface Row {
  readonly work: string;
  readonly beside: string;
  readonly ours: number;
  readonly theirs: number;
  /** The least `theirs / ours` that meets the goal: 3 is three times as fast, 1 / 1.5 is half as slow again. */
  readonly target?: number;
  readonly note?: string;
}

export function centile(values: readonly number[], percent: number): number {
  return [...values].sort((a, b) => a - b)[Math.floor((values.length * percent) / 100)] ?? Number.NaN;
}

/** A model takes longer than this to ask for its next command. */
export const THINKING_MS = 150;

export function median(values: readonly number[]): number {
  return centile(values, 50);
}

/**
 * The median microseconds of one call of each function. They take turns, so that a busy moment of the
 * machine falls on all alike. `batch` calls are timed together, for work too short to time alone.
 * `pause` is the milliseconds before each turn, in which what the last one left to do can end.
 */
export async function race(
  contenders: readonly ((turn: number) => unknown)[],
  { rounds = 30, batch = 1, warmUp = 3, pause = 0 } = {},
): Promise<number[]> {
  const times = contenders.map((): number[] => []);
  for (let round = 0; round < warmUp + rounds; round++) {
    for (const [index, contender] of contenders.entries()) {
      if (pause > 0) await sleep(pause);
      const start = performance.now();
      for (let turn = round * batch; turn < (round + 1) * batch; turn++) {
        const result = contender(turn);
        if (result instanceof Promise) await result;
      }
      if (round >= warmUp) times[index]?.push(((performance.now() - start) * 1000) / batch);
    }
  }
  return times.map(median);
}
