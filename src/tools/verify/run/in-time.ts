import { TargetFailure } from "../targets/target.ts";

/** Rejects with a `TargetFailure` once `timeout` milliseconds have passed. */
export function inTime<T>(work: T | Promise<T>, timeout: number): Promise<T> {
  return new Promise((resolve, reject) => {
    const timer = setTimeout(
      () => reject(new TargetFailure(`The target gave no answer in ${timeout / 1000} s.`)),
      timeout,
    );
    Promise.resolve(work)
      .then(resolve, reject)
      .finally(() => clearTimeout(timer));
  });
}
