import { constants } from "node:os";
import { getSystemErrorMap } from "node:util";

/** A step as Node's errors name it. */
export interface Attempt {
  readonly syscall: string;
  readonly path: string;
  readonly dest?: string;
}

/** An error as Node would have thrown it for `attempt`. */
export function systemError(code: keyof typeof constants.errno, attempt: Attempt): Error {
  return withErrno(-constants.errno[code], attempt);
}

/** Names the caller's paths in place of the pinned ones that the kernel was given. */
export function inCallersTerms(error: unknown, attempt: Attempt): unknown {
  const { errno, path } = (error ?? {}) as NodeJS.ErrnoException;
  return errno !== undefined && errno < 0 && path !== undefined ? withErrno(errno, attempt) : error;
}

function withErrno(errno: number, { syscall, path, dest }: Attempt): Error {
  const [code, description] = getSystemErrorMap().get(errno) ?? ["UNKNOWN", "unknown error"];
  const error = new Error(`${code}: ${description}, ${syscall} '${path}'${dest === undefined ? "" : ` -> '${dest}'`}`);
  return Object.assign(error, { errno, code, syscall, path }, dest === undefined ? {} : { dest });
}

/** One of Node's own errors, which have a code that starts with `ERR_`. */
export function nodeError(code: `ERR_${string}`, message: string): Error {
  return Object.assign(code.startsWith("ERR_INVALID") ? new TypeError(message) : new Error(message), { code });
}

export function throwIfAborted(signal: AbortSignal | undefined): void {
  if (!signal?.aborted) return;
  const error = new Error("The operation was aborted", { cause: signal.reason });
  throw Object.assign(error, { name: "AbortError", code: "ABORT_ERR" });
}
