import { type ParsedScript, parse, type SyntaxNode } from "unbash";
import type { Effect, SpawnEffect } from "../model/effect.ts";
import { shorten } from "../model/text.ts";
import { Disk } from "./disk.ts";
import { checkLimit, type Limit } from "./limits.ts";
import { type Exits, endings, type State, union, type Variable } from "./state.ts";
import type { Surroundings } from "./surroundings.ts";
import type { Value } from "./value.ts";

/** The context in which a syntax node runs. */
export interface Context {
  readonly analysis: Analysis;
  /** The text that the node's positions refer to. */
  readonly script: string;
  readonly depth: number;
  readonly shell: Shell;
  readonly stdin?: Value | undefined;
  /** Other commands read the same input. */
  readonly sharesInput?: boolean;
  /** The exit status is tested, so `set -e` does not act on it. */
  readonly tested?: boolean;
  readonly background?: boolean;
  /** The program that started the node, such as `sudo` or `xargs`. */
  readonly by?: SpawnEffect;
  /** The loops around the node, the innermost last. */
  readonly loops?: readonly Loop[] | undefined;
  readonly frame?: Frame | undefined;
}

export interface Shell {
  /** Commands to run when the shell ends. */
  readonly traps: string[];
  readonly exits: State[];
}

export interface Loop {
  readonly breaks: State[];
  readonly continues: State[];
}

/** One call of a function. */
export interface Frame {
  readonly names: readonly string[];
  readonly returns: State[];
  /** The outer value that each local variable shadows. */
  readonly hidden: Map<string, Variable | undefined>;
}

export interface Cause {
  readonly source: string;
  readonly by?: SpawnEffect | undefined;
}

type Interpreter = (node: SyntaxNode, state: State, context: Context) => Exits;

export const LONGEST_SOURCE = 400;

/** The analysis of one command: the effects found so far, and the budget spent. */
export class Analysis {
  readonly effects: Effect[] = [];
  readonly surroundings: Surroundings;
  readonly disk: Disk;
  /** Folders that `mktemp` made. Only an execution path on which it ran can know their names. */
  readonly freshFolders = new Set<string>();
  /** Files that redirects opened, which `/dev/fd/N` can open again in another mode. */
  readonly openFiles: string[] = [];
  /** Whether standard output or error may be a file that was opened for reading. */
  hasCrossedStreams = false;
  /** Injected to avoid an import cycle: words and programs contain scripts, and scripts contain them. */
  readonly interpret: Interpreter;
  readonly #spent = new Map<Limit, number>();

  constructor(surroundings: Surroundings, interpret: Interpreter) {
    this.surroundings = surroundings;
    this.disk = new Disk(surroundings, this.effects);
    this.interpret = interpret;
  }

  spend(limit: Limit, amount: number): void {
    const total = (this.#spent.get(limit) ?? 0) + amount;
    checkLimit(limit, total);
    this.#spent.set(limit, total);
  }

  unknown({ source, by }: Cause, why: string, alwaysAsk = false): void {
    this.effects.push({ op: "unknown", target: source, why, source, by, ...(alwaysAsk && { alwaysAsk }) });
  }
}

/** Gives every context one shape. Each spread makes its own, which slows all the code that reads one. */
export function contextWith(context: Context, change: Partial<Context>, depth = context.depth): Context {
  const { analysis, script, shell, stdin, sharesInput, tested, background, by, loops, frame } = context;
  const copy = { analysis, script, depth, shell, stdin, sharesInput, tested, background, by, loops, frame };
  return Object.assign(copy satisfies Record<keyof Context, unknown>, change);
}

export function deeper(context: Context, change: Partial<Context> = {}): Context {
  // One level as a person writes it, such as a subshell, takes up to three here.
  checkLimit("nesting", (context.depth + 1) / 3);
  return contextWith(context, change, context.depth + 1);
}

export function sourceOf(node: { readonly pos: number; readonly end: number }, context: Context): string {
  return shorten(context.script.slice(node.pos, node.end), LONGEST_SOURCE);
}

/** Runs text in the current shell. */
export function runText(text: string, state: State, context: Context): Exits {
  checkLimit("length", text.length);
  context.analysis.spend("expansion", text.length);
  return context.analysis.interpret(parse(text), state, deeper(context, { script: text }));
}

/** Runs in a subshell, whose changes of state are discarded. Returns its output. */
export function inSubshell(context: Context, run: (inner: Context) => Exits): Value | undefined {
  const shell: Shell = { traps: [], exits: [] };
  const inner = deeper(context, { shell, loops: undefined, frame: undefined });
  const outcome = run(inner);
  if (shell.traps.length === 0) return outcome.output;
  for (const state of union(endings(outcome), shell.exits)) {
    for (const trap of shell.traps) inSubshell(inner, (last) => runText(trap, state, last));
  }
  return undefined;
}

/** Runs the script inside `$(…)` or `<(…)`. */
export function substitute(script: ParsedScript, state: State, context: Context): Value | undefined {
  const start = state.exitsOnError ? { ...state, exitsOnError: false } : state;
  const outer = contextWith(context, { script: script.source ?? context.script, stdin: undefined });
  return inSubshell(outer, (inner) => context.analysis.interpret(script, start, inner));
}
