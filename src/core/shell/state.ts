import type { Function as FunctionNode } from "unbash";
import { checkLimit } from "./limits.ts";
import { isNumeric, someNumber, type Value, vague } from "./value.ts";

/** The shell's state at one point on one execution path. */
export interface State {
  readonly cwd: string | undefined;
  /** The positional parameters are the array `@`. */
  readonly variables: ReadonlyMap<string, Variable>;
  readonly functions: ReadonlyMap<string, ShellFunction | undefined>;
  /** Folders created on this execution path, so that a `cd` into one cannot fail. */
  readonly folders: readonly string[];
  readonly exitsOnError: boolean;
}

export interface Variable {
  /** A variable that is not an array has one value. */
  readonly values: readonly Value[];
  readonly exported?: boolean;
  readonly readOnly?: boolean;
}

export interface ShellFunction {
  readonly node: FunctionNode;
  readonly source: string;
}

/** The states in which a command may end, by its exit status. */
export interface Exits {
  readonly ok: readonly State[];
  readonly failed: readonly State[];
  /** The command's output, as far as it is known. */
  readonly output?: Value | undefined;
}

/** The outcome of a command after which nothing runs, such as `exit`. */
export const NEVER: Exits = { ok: [], failed: [] };

/** Past this many execution paths, they are merged into one, on which every value that differs is unknown. */
const MOST_PATHS = 12;
const NO_FUNCTIONS: State["functions"] = new Map();

export function startingState(cwd: string | undefined, variables: ReadonlyMap<string, Variable>): State {
  return { cwd, variables, functions: NO_FUNCTIONS, folders: [], exitsOnError: false };
}

export function either(state: State, output?: Value): Exits {
  const states = [state];
  return { ok: states, failed: states, output };
}

export function endings({ ok, failed }: Exits): readonly State[] {
  return union(ok, failed);
}

export function withVariable(state: State, name: string, change: Partial<Variable>): State {
  const old = state.variables.get(name);
  if (old?.readOnly) return state;
  checkLimit("variables", state.variables.size);
  const variable = { values: [vague(`$${name}`)], ...old, ...change };
  return { ...state, variables: new Map(state.variables).set(name, variable) };
}

export function union(some: readonly State[], others: readonly State[]): readonly State[] {
  if (some === others || others.length === 0) return some;
  if (others.length === 1 && some.length <= 1 && (some[0] ?? others[0]) === others[0]) return others;
  const states = [...some];
  for (const state of others) if (!states.some((each) => isSameState(each, state))) states.push(state);
  return states.length > MOST_PATHS ? [states.reduce(blend)] : states;
}

export function combine(one: Exits, other: Exits): Exits {
  return { ok: union(one.ok, other.ok), failed: union(one.failed, other.failed) };
}

/** Merges two states into one that covers both. */
export function blend(one: State, other: State): State {
  const variables = new Map<string, Variable>();
  for (const name of new Set([...one.variables.keys(), ...other.variables.keys()])) {
    variables.set(name, blendVariable(name, one.variables.get(name), other.variables.get(name)));
  }
  const functions = new Map(one.functions);
  for (const name of [...one.functions.keys(), ...other.functions.keys()]) {
    if (one.functions.get(name)?.node !== other.functions.get(name)?.node) functions.set(name, undefined);
  }
  return {
    cwd: one.cwd === other.cwd ? one.cwd : undefined,
    variables,
    functions,
    folders: one.folders.filter((folder) => other.folders.includes(folder)),
    exitsOnError: one.exitsOnError && other.exitsOnError,
  };
}

function blendVariable(name: string, one: Variable | undefined, other: Variable | undefined): Variable {
  if (one && isSameVariable(one, other)) return one;
  const both = [one, other].filter((variable) => variable !== undefined);
  const isPlain = name !== "@" && both.every(({ values }) => values.length === 1 && !isMany(values[0]));
  if (isPlain && both.length === 2 && both.every(({ values }) => values.every(isNumeric))) {
    return { values: [someNumber(`$${name}`)] };
  }
  return { values: [{ ...vague(`$${name}`), many: !isPlain }], readOnly: both.some(({ readOnly }) => readOnly) };
}

export function isMany(value: Value | undefined): boolean {
  return typeof value === "object" && value.many === true;
}

export function isSameState(one: State, other: State): boolean {
  return (
    one === other ||
    (one.cwd === other.cwd &&
      one.exitsOnError === other.exitsOnError &&
      one.folders.join("\0") === other.folders.join("\0") &&
      isSameMap(one.variables, other.variables, isSameVariable) &&
      isSameMap(one.functions, other.functions, (a, b) => a?.node === b?.node))
  );
}

function isSameMap<T>(
  one: ReadonlyMap<string, T>,
  other: ReadonlyMap<string, T>,
  isSame: (a: T, b: T | undefined) => boolean,
): boolean {
  if (one === other) return true;
  return one.size === other.size && [...one].every(([name, value]) => isSame(value, other.get(name)));
}

function isSameVariable(one: Variable, other: Variable | undefined): boolean {
  return (
    one === other ||
    (one.values.length === other?.values.length &&
      !one.exported === !other.exported &&
      !one.readOnly === !other.readOnly &&
      one.values.every((value, index) => isSameValue(value, other.values[index])))
  );
}

function isSameValue(one: Value, other: Value | undefined): boolean {
  if (typeof one === "string" || typeof other !== "object") return one === other;
  return (
    one.start === other.start &&
    one.shape === other.shape &&
    one.choices === other.choices &&
    !one.many === !other.many &&
    !one.isName === !other.isName
  );
}
