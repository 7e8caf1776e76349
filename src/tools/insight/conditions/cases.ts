import { LimitError } from "../../../core/model/errors.ts";

const MOST_CASES = 20_000;

/** Gives something unknown one of its values, and the same one for the rest of a case. */
export type Choose = <Value>(unknown: string, values: readonly Value[]) => Value;

export interface Case<Result> {
  readonly result: Result;
  readonly chosen: ReadonlyMap<string, unknown>;
}

/** Runs `work` once for each way in which its choices can fall. What it never asks about adds no case. */
export function* everyCase<Result>(work: (choose: Choose) => Result): Generator<Case<Result>> {
  const cases = [new Map<string, unknown>()];
  for (const chosen of cases) {
    const choose: Choose = <Value>(unknown: string, values: readonly Value[]) => {
      if (!chosen.has(unknown)) {
        for (const value of values.slice(1)) cases.push(new Map(chosen).set(unknown, value));
        if (cases.length > MOST_CASES) throw new LimitError("Its conditions combine in too many ways.");
        chosen.set(unknown, values[0]);
      }
      return chosen.get(unknown) as Value;
    };
    yield { result: work(choose), chosen };
  }
}
