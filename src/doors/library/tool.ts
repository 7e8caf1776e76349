import type { Call } from "../../core/model/call.ts";
import type { Effect } from "../../core/model/effect.ts";
import { messageOf, UsageError } from "../../core/model/errors.ts";
import type { AdmitOptions, Gate } from "../../core/model/gate.ts";
import { type ToolMapping, toolEffects } from "../../core/policy/tool-effects.ts";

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

/** What a tool does: which of its arguments each operation is done to, or a function that lists the effects. */
export type ToolEffects<Input = Record<string, unknown>> =
  | { readonly [Op in keyof ToolMapping]?: ArgumentName<Input> | readonly ArgumentName<Input>[] }
  | ((input: Input) => readonly Effect[]);

/** A decision may wait for a person, so a function that returned at once now returns a promise. */
type Guarded<Run> = Run extends (...args: infer Args) => infer Result
  ? [Extract<Result, PromiseLike<unknown> | AsyncIterable<unknown>>] extends [never]
    ? (...args: Args) => Promise<Result>
    : Run
  : Run;

export type GuardedTool<Tool> = Tool extends AnyFunction
  ? Guarded<Tool>
  : { [Key in keyof Tool]: Key extends FunctionKey ? Guarded<Tool[Key]> : Tool[Key] };

export function toolCall<Input>(name: string, input: Input, effects?: ToolEffects<Input>): Call {
  const call = { op: "tool", target: name, input } as const;
  if (!effects) return call;
  return { ...call, effects: typeof effects === "function" ? effects(input) : toolEffects(effects, input) };
}

/** Admits a tool's call and does its work. What a person approved is not asked again if the work uses the guard. */
export async function runTool<T>(gate: Gate, call: Call, work: () => T, options?: AdmitOptions): Promise<Awaited<T>> {
  const permit = await gate.admit(call, options);
  try {
    return await gate.during(permit, async () => await work());
  } catch (error) {
    permit.recordOutcome({ error: messageOf(error) });
    throw error;
  } finally {
    permit.done();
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
  gate: Gate,
  definition: Tool,
  effects?: ToolEffects<InputOf<Tool>>,
): GuardedTool<Tool> {
  const members = definition as Record<string, unknown>;
  const key = FUNCTION_KEYS.find((name) => typeof members?.[name] === "function");
  const run = (typeof definition === "function" ? definition : key && members[key]) as AnyFunction | undefined;
  if (!run) throw new UsageError(`guard.tool needs a function, or an object with one of: ${FUNCTION_KEYS.join(", ")}.`);
  const name = String(members.name || "unnamed");

  const admitted = async (...args: unknown[]): Promise<unknown> =>
    runTool(gate, toolCall(name, args[0] as InputOf<Tool>, effects), () => run.apply(definition, args));
  const guarded = isGenerator(run) ? asGenerator(admitted) : admitted;

  if (run === definition) return Object.defineProperty(guarded, "name", { value: name }) as GuardedTool<Tool>;
  return Object.assign(Object.create(Object.getPrototypeOf(definition)), definition, { [key as string]: guarded });
}

/** `guardTool` for one guard. */
export type GuardTool = <Tool extends ToolDefinition>(
  definition: Tool,
  effects?: ToolEffects<InputOf<Tool>>,
) => GuardedTool<Tool>;
