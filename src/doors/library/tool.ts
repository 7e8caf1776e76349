import type { Pipeline } from "../../core/gate/pipeline.ts";
import type { Call } from "../../core/model/call.ts";
import { messageOf, UsageError } from "../../core/model/errors.ts";
import { snapshotOf } from "../../core/model/fields.ts";
import type { AdmitOptions, Gate, Permit } from "../../core/model/gate.ts";
import { type ToolMapping, toolEffects } from "../../core/policy/tool-effects.ts";
import { checkedEffects, checkedMapping, type ToolEffect } from "./declared-effects.ts";
import { requireMappedArguments } from "./tool-schema.ts";

// biome-ignore lint/suspicious/noExplicitAny: the only constraint that every function meets
type AnyFunction = (...args: any[]) => unknown;

/** The names under which frameworks keep a tool's function. */
const FUNCTION_KEYS = ["execute", "func", "handler", "run", "invoke"] as const;
type FunctionKey = (typeof FUNCTION_KEYS)[number];

/** A function, or an object that has one under `execute`, `func`, `handler`, `run` or `invoke`. */
export type ToolDefinition = AnyFunction | { readonly [Key in FunctionKey]?: AnyFunction };

type FunctionOf<Tool> = Tool extends AnyFunction ? Tool : Extract<Tool[keyof Tool & FunctionKey], AnyFunction>;
type InputOf<Tool> = Parameters<FunctionOf<Tool>>[0];
type ArgumentName<Input> = unknown extends Input ? string : `${keyof Input & string}${"" | `.${string}`}`;

/**
 * What a tool does: which of its arguments each operation is done to, or a function that lists the effects.
 * `a.b` reaches into objects and lists, a folder counts with all in it, and a relative path starts from the guard's
 * `cwd`. An argument that is left out has no effect, and one that is not text needs a person. A function that throws
 * refuses the call.
 */
export type ToolEffects<Input = Record<string, unknown>> =
  | { readonly [Op in keyof ToolMapping]?: ArgumentName<Input> | readonly ArgumentName<Input>[] }
  | ((input: Input) => readonly ToolEffect[] | Promise<readonly ToolEffect[]>);

/** A decision may wait for a person, so a function that returned at once now returns a promise. */
type Guarded<Run> = Run extends (...args: infer Args) => infer Result
  ? [Extract<Result, PromiseLike<unknown> | AsyncIterable<unknown>>] extends [never]
    ? (...args: Args) => Promise<Result>
    : Run
  : Run;

export type GuardedTool<Tool> = Tool extends AnyFunction
  ? Guarded<Tool>
  : { [Key in keyof Tool]: Key extends FunctionKey ? Guarded<Tool[Key]> : Tool[Key] };

/**
 * A tool's call, with a copy of its input. The tool must get that copy: the caller could change its own while a
 * person is asked.
 */
export async function toolCall<Input>(name: string, given: Input, effects?: ToolEffects<Input>): Promise<Call> {
  const input = snapshotOf(given);
  const call = { op: "tool", target: name, input } as const;
  if (!effects) return call;
  if (typeof effects !== "function") return { ...call, effects: toolEffects(checkedMapping(effects), input) };
  return { ...call, effects: checkedEffects(await effects(snapshotOf(input))) };
}

/** The same, where a failure to work out the effects is a refusal that goes on record. */
export function guardedCall<Input>(
  gate: Gate,
  name: string,
  input: Input,
  effects?: ToolEffects<Input>,
): Promise<Call> {
  return toolCall(name, input, effects).catch((error) =>
    gate.refuse(
      { op: "tool", target: name, input },
      `The effects of ${name} could not be worked out, so it is refused. ${messageOf(error)}`,
    ),
  );
}

/** Admits a tool's call and does its work. What a person approved is not asked again if the work uses the guard. */
export async function runTool<T>(gate: Gate, call: Call, work: () => T, options?: AdmitOptions): Promise<Awaited<T>> {
  const permit = await gate.admit(call, { reportsResult: true, ...options });
  try {
    const result = await gate.during(permit, async () => await work());
    if (isStream(result)) return reportingParts(result, permit) as Awaited<T>;
    permit.returned(result);
    return result;
  } catch (error) {
    permit.recordOutcome({ error: messageOf(error) });
    throw error;
  } finally {
    permit.done();
  }
}

function isStream(result: unknown): result is AsyncGenerator {
  return Object.prototype.toString.call(result) === "[object AsyncGenerator]";
}

/** The last part of a stream is its result, as the frameworks have it. */
async function* reportingParts(parts: AsyncGenerator, permit: Permit): AsyncGenerator {
  let last: unknown;
  try {
    for (;;) {
      const { done, value } = await parts.next();
      if (done) return value;
      last = value;
      yield value;
    }
  } finally {
    await parts.return(undefined);
    if (last !== undefined) permit.returned(last);
  }
}

export function isGenerator(run: AnyFunction): boolean {
  return run.constructor.name === "AsyncGeneratorFunction";
}

/** Turns a function that promises a stream into one that is a stream. */
export function asGenerator(start: AnyFunction): (...args: unknown[]) => AsyncGenerator {
  return async function* (...args) {
    return yield* (await start(...args)) as AsyncIterable<unknown>;
  };
}

/** A copy of `definition` whose function runs only once its call is admitted, and throws `AmbitDenied` otherwise. */
export function guardTool<Tool extends ToolDefinition>(
  gate: Pipeline,
  definition: Tool,
  effects?: ToolEffects<InputOf<Tool>>,
): GuardedTool<Tool> {
  const members = definition as Record<string, unknown>;
  const key = FUNCTION_KEYS.find((name) => typeof members?.[name] === "function");
  const run = (typeof definition === "function" ? definition : key && members[key]) as AnyFunction | undefined;
  if (!run) throw new UsageError(`guard.tool needs a function, or an object with one of: ${FUNCTION_KEYS.join(", ")}.`);
  const name = String(members.name || "unnamed");
  if (effects && typeof effects !== "function") checkedMapping(effects);
  requireMappedArguments(name, definition, effects, gate.policy);

  const admitted = async (...args: unknown[]): Promise<unknown> => {
    const call = await guardedCall(gate, name, args[0] as InputOf<Tool>, effects);
    return runTool(gate, call, () => run.apply(definition, args.length > 0 ? args.with(0, call.input) : args));
  };
  const guarded = isGenerator(run) ? asGenerator(admitted) : admitted;

  if (run === definition) return Object.defineProperty(guarded, "name", { value: name }) as GuardedTool<Tool>;
  return Object.assign(Object.create(Object.getPrototypeOf(definition)), definition, { [key as string]: guarded });
}

/** `guardTool` for one guard. */
export type GuardTool = <Tool extends ToolDefinition>(
  definition: Tool,
  effects?: ToolEffects<InputOf<Tool>>,
) => GuardedTool<Tool>;
