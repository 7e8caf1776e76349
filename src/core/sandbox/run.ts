import type { AdmitOptions } from "../model/gate.ts";
import { type Exit, type Launch, Launched } from "./launch.ts";
import type { CarriedShell, ShellStateScope } from "./shell-state.ts";
import type { Confinement, Oversight } from "./workload.ts";

/** A call that may never end is judged after this long, and then runs as a job. Builds clear their output first. */
export const START_UP_MS = 10_000;

/** A program with its arguments, or text for bash. */
export type CommandLine = readonly string[] | string;

/** A pipe from this process, nothing, or one of this process's descriptors. */
export type PipedInput = "in" | "ignore" | number;

export interface RunRequest {
  readonly command: CommandLine;
  readonly cwd?: string;
  readonly env?: Readonly<Record<string, string>>;
  /** The caller knows that it may never end. */
  readonly background?: boolean;
  readonly keeps?: ShellStateScope;
  /** Set by a caller that will start it with `launchPiped`, on this input. */
  readonly input?: PipedInput;
  /** Bash statements that come before a command that is text. */
  readonly prelude?: readonly string[];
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
  /** Some of its processes run on. */
  readonly hasJobs?: boolean | undefined;
  /** The folder and variables that the command left, where they are kept. */
  readonly shell?: CarriedShell;
}

/** An admitted command. Whoever starts it must then call exactly one of its two methods. */
export interface Run extends Pick<Confinement, "startSpare"> {
  readonly launch: Launch;
  finish(ending: Ending): Promise<RunOutcome>;
  /** For when the caller has gone: kills the command, and judges its changes. */
  abandon(): Promise<void>;
}

/** Starts a command in this process. Its output and errors are pipes. */
export function launchPiped({ launch, startSpare }: Run, input: PipedInput): Launched {
  return startSpare?.(input === "in") ?? new Launched(launch, [input, "out", "out"]);
}

/** Watches the changes of a confined command: a supervisor, or a snapshot. */
export interface Watch extends Oversight {
  /** Judges the call once it has ended. An `exitCode` says that it was rolled back. */
  settle(hasJobs: boolean): Promise<Partial<RunOutcome> & Pick<RunOutcome, "notes">>;
  /** The command's last process has ended. */
  close(): Promise<void>;
}
