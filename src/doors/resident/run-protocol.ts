import { join } from "node:path";
import { PolicyError, UsageError } from "../../core/model/errors.ts";
import { REFUSED } from "../../core/model/exit-status.ts";
import type { ConfirmRequest, Reply } from "../../core/model/question.ts";
import type { Environment } from "../../core/os/places.ts";
import type { Launch } from "../../core/sandbox/launch.ts";
import type { CommandLine, Ending, RunOutcome } from "../../core/sandbox/run.ts";
import { RESIDENT_SOCKET } from "../../core/state/layout.ts";
import type { Ticket } from "../hosts/ticket.ts";

const WRONG_CALL = 2;

/** One `ambit run`. The resident decides and prepares it; the client starts it, since it holds the streams. */
export interface RunOrder {
  readonly command: CommandLine;
  readonly cwd: string;
  readonly env: Environment;
  /** An absolute path. */
  readonly policy?: string;
  readonly agent?: string;
  readonly session?: string;
  readonly background?: boolean;
  /** A ticket replaces all four fields above. */
  readonly ticket?: Ticket;
  /** A person at the client's terminal can answer. */
  readonly canAsk: boolean;
}

export type ToResident = { order: RunOrder; stamp: string } | { answer: Reply } | { ending: Ending };

export type ToClient =
  | { outdated: true }
  | { question: Omit<ConfirmRequest, "signal"> }
  | { launch: Launch }
  | { outcome: RunOutcome }
  | { error: string; isUsage: boolean };

export function isWrongCall(error: unknown): boolean {
  return error instanceof UsageError || error instanceof PolicyError;
}

/** The exit status of a run that fails with this error. */
export function failureStatus(error: unknown): number {
  return isWrongCall(error) ? WRONG_CALL : REFUSED;
}

export function runSocket(stateFolder: string): string {
  return join(stateFolder, RESIDENT_SOCKET.path);
}
