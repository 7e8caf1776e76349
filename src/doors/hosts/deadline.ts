import { Script } from "node:vm";
import { AmbitError, codeOf } from "../../core/model/errors.ts";

const WORK = Symbol.for("ambit.work");

/** Stops synchronous `work` at `deadline`, as no timer can. Its `finally` blocks do not run, so the process must end. */
export function finishBy<T>(deadline: number, work: () => T): T {
  Reflect.set(globalThis, WORK, work);
  try {
    const timeout = Math.max(1, Math.ceil(deadline - Date.now()));
    return new Script('globalThis[Symbol.for("ambit.work")]()').runInThisContext({ timeout });
  } catch (error) {
    if (codeOf(error) !== "ERR_SCRIPT_EXECUTION_TIMEOUT") throw error;
    throw new AmbitError("The call could not be decided in time. Try a simpler one, or run `ambit doctor`.");
  } finally {
    Reflect.deleteProperty(globalThis, WORK);
  }
}
