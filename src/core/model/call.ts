import type { Effect } from "./effect.ts";
import type { Operation } from "./operation.ts";

/** One thing that an agent asks to do. It gets one decision, one question at most, and one record. */
export interface Call {
  readonly op: Operation;
  /** A path, a URL or host, a program, a shell command, or a tool's `name` or `server/name`. */
  readonly target: string;
  /** The arguments of a `spawn`. Without them, `target` is read as a program and its arguments. */
  readonly args?: readonly string[];
  /** A tool's arguments or a file's new content. An approval is bound to it. */
  readonly input?: unknown;
  /** The folder that relative paths start from, where it is not the guard's own. */
  readonly cwd?: string;
  /** Variables that the caller adds to a command's environment. */
  readonly env?: Readonly<Record<string, string>>;
  /** The call's effects, if the adapter knows them. They replace the analysis of `target`. */
  readonly effects?: readonly DeclaredEffect[];
  /** Ambit knows all that this tool does, so it needs no rule even where it has no effects. */
  readonly needsNoRule?: true;
}

/** A tool as its agent called it. */
export interface CalledTool {
  readonly name: string;
  readonly input: unknown;
}

/** One of a session's admitted calls, as a condition knows it. */
export interface EarlierCall {
  readonly tool: string;
  readonly input?: unknown;
  readonly result?: unknown;
}

/** An effect, or a command whose effects are still to be read. */
export type DeclaredEffect = Effect | { readonly op: "shell"; readonly target: string };
