import type { Decision } from "./decision.ts";
import type { Deferral } from "./question.ts";

/** A failure that Ambit expects. Its message names the cause and the remedy, so no stack is shown. */
export class AmbitError extends Error {
  override readonly name: string = "AmbitError";
  /** The remedy on the command line, for an error that the console shows too. */
  declare readonly hint?: string;

  constructor(message?: string, { hint, ...options }: ErrorOptions & { readonly hint?: string } = {}) {
    super(message, options);
    if (hint !== undefined) this.hint = hint;
  }
}

/** A call was refused. The message is written for the agent that made it. */
export class AmbitDenied extends AmbitError {
  override readonly name = "AmbitDenied";
  readonly decision: Decision;
  /** Set where a person may still say yes. */
  readonly deferral: Deferral | undefined;

  constructor(decision: Decision, deferral?: Deferral) {
    super(decision.reason);
    this.decision = decision;
    this.deferral = deferral;
  }
}

export interface PolicyProblem {
  readonly file: string;
  readonly line?: number;
  readonly message: string;
}

/** A policy cannot be used, so nothing is allowed. */
export class PolicyError extends AmbitError {
  override readonly name = "PolicyError";
  readonly problems: readonly PolicyProblem[];

  constructor(problems: readonly PolicyProblem[]) {
    super(problems.map(({ file, line, message }) => `${file}${line ? `:${line}` : ""}: ${message}`).join("\n"));
    this.problems = problems;
  }
}

/** A command or function was called wrongly. */
export class UsageError extends AmbitError {
  override readonly name = "UsageError";
}

/** Input is past a stated limit of size, nesting or expansion. The call is refused. */
export class LimitError extends AmbitError {
  override readonly name = "LimitError";
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** The `code` of a system error, such as `ENOENT`. */
export function codeOf(error: unknown): string | undefined {
  return (error as { code?: string } | undefined)?.code;
}

/** Takes a step on a file. False if the file was gone, as when another process has claimed it first. */
export function unlessGone(step: () => void): boolean {
  try {
    step();
    return true;
  } catch (error) {
    if (codeOf(error) === "ENOENT") return false;
    throw error;
  }
}

/** What `work` gives, or `undefined` if it throws. */
export function unlessThrown<T>(work: () => T): T | undefined {
  try {
    return work();
  } catch {
    return undefined;
  }
}

export function unreadableFormat(what: string, found: number, known: number): AmbitError {
  return new AmbitError(`${what} has format ${found}, and this Ambit reads ${known}. Upgrade Ambit.`);
}

/** A person's action was refused because it would overwrite newer work. They may force it. */
export class WouldOverwrite extends AmbitError {
  override readonly name = "WouldOverwrite";
}

/** A person's action was refused because the files are no longer as they were shown. */
export class ChangedSinceShown extends AmbitError {
  override readonly name = "ChangedSinceShown";
}
