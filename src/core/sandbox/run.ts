import type { AdmitOptions } from "../model/gate.ts";
import type { Oversight } from "./job.ts";
import type { Exit, Launch } from "./launch.ts";
import type { CarriedShell, ShellStateScope } from "./shell-state.ts";

/** A call that may never end is judged after this long, and goes on as a job. Builds clear their output first. */
export const START_UP_MS = 10_000;

/** A program with its arguments, or text for bash. */
export type CommandLine = readonly string[] | string;

export interface RunRequest {
  readonly command: CommandLine;
  readonly cwd?: string;
  readonly env?: Readonly<Record<string, string>>;
  /** The caller knows that it may never end. */
  readonly background?: boolean;
  readonly keeps?: ShellStateScope;
  /** For the command itself. */
  readonly admit?: AdmitOptions;
  /** For the connections and changes that it attempts while it runs. */
  readonly askMeanwhile?: AdmitOptions["ask"];
}

export interface Ending extends Exit {
  /** The end of what the command wrote to standard error. */
  readonly errors?: string;
}

export interface RunOutcome {
  /** The command's own, or 125 where its changes are held. */
  readonly exitCode: number;
  /** Sentences for the agent. */
  readonly notes: readonly string[];
  readonly held?: { readonly id: string };
  /** The folder and variables that the command left, where they are kept. */
  readonly shell?: CarriedShell;
}

/** A command that was admitted. Whoever starts it must call one of the two. */
export interface Run {
  readonly launch: Launch;
  finish(ending: Ending): Promise<RunOutcome>;
  /** Nobody waits for the command any more: kills it, and judges what it has changed. */
  abandon(): Promise<void>;
}

/** What stands between a confined command and the trees that it can change: a supervisor, or a snapshot. */
export interface Watch extends Oversight {
  /** The call has ended. An `exitCode` says that it was taken back. */
  settle(hasJobs: boolean): Promise<Partial<RunOutcome> & Pick<RunOutcome, "notes">>;
  /** The command's last process has ended. */
  close(): Promise<void>;
}
