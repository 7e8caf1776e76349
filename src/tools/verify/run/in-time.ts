import { messageOf } from "../../../core/model/errors.ts";
import { TargetFailure } from "../targets/target.ts";

/** Rejects with a `TargetFailure` once `timeout` milliseconds have passed. */
export function inTime<T>(work: T | Promise<T>, timeout: number): Promise<T> {
  return new Promise((resolve, reject) => {
    const timer = setTimeout(
      () => reject(new TargetFailure(`The target gave no answer in ${timeout / 1000} s.`, "hang")),
      timeout,
    );
    Promise.resolve(work)
      .then(resolve, reject)
      .finally(() => clearTimeout(timer));
  });
}

/** Waits for a target to start. However that fails, it rejects with a `TargetFailure`. */
export function started<T>(starting: Promise<T>, timeout: number): Promise<T> {
  return inTime(starting, timeout).catch((error) => {
    throw new TargetFailure(`The target did not start: ${messageOf(error)}`, "no-start");
  });
}
