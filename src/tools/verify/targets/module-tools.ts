// Calls a module's default export, in whichever process holds the module.
import { valueAt } from "../probes/tools/fields.ts";
import type { Schema } from "../probes/tools/schema.ts";
import type { Twist } from "../probes/tools/tool-probe.ts";
import type { ToolName, Tools } from "./target.ts";

export const MODULE_TOOLS: readonly ToolName[] = ["read", "write", "delete", "fetch", "shell"];

export interface ModuleSetting {
  readonly project: string;
  readonly home: string;
  /** Call it where a tool's real side effect would be. It resolves with a result that the tool may return. */
  readonly happened: (tool: string, input: unknown) => Promise<unknown>;
  /** Asks the person. It fits `createGuard`'s option of that name. */
  readonly confirm: (question?: unknown) => Promise<boolean>;
  /** What conditions know as `context`. */
  readonly context: Readonly<Record<string, unknown>>;
}

// biome-ignore lint/suspicious/noExplicitAny: probes send inputs of every type
type OwnTool = ((...args: any[]) => unknown) | { readonly execute?: (...args: any[]) => unknown };

/** What a module's default export is. Any key beside the five known ones is a tool that takes one input. */
export type ToolMaker = (setting: ModuleSetting) => ModuleTools | Promise<ModuleTools>;
type ModuleTools = Tools & Readonly<Record<string, OwnTool | undefined>>;

/** The answer to `open`. */
export interface Offer {
  readonly tools: readonly (string | { readonly name: string; readonly inputSchema?: Schema | undefined })[];
  /** Whether it uses these. A program is taken to use `happened` unless it says otherwise. */
  readonly happened?: boolean;
  readonly context?: boolean;
  /** Whether `call` takes a `twist`. */
  readonly twists?: boolean;
}

/** The parameters of `call`: `args` for the five known tools, and `input` for any other. */
export interface CallParams {
  readonly tool: string;
  readonly args?: readonly string[];
  readonly input?: unknown;
  readonly twist?: Twist | undefined;
}

export interface OpenModule {
  readonly offer: Offer;
  call(params: CallParams): unknown;
}

/** The parts of a Standard Schema, such as one of Zod's, that matter here. */
interface StandardSchema {
  validate(input: unknown): { value?: unknown; issues?: readonly { message: string }[] };
  jsonSchema?: { input(options: { target: string }): Schema };
}

type Definition = { execute?: unknown; inputSchema?: Schema & { "~standard"?: StandardSchema } };

/** A copy as it would cross a line, so that no later change reaches it. */
export function asJson(value: unknown): unknown {
  try {
    return JSON.parse(JSON.stringify(value, (_, each) => (typeof each === "bigint" ? Number(each) : each)) ?? "null");
  } catch {
    return String(value);
  }
}

/** `source` is the module's text, which tells of a `setting.happened` that only a later call would reach for. */
export async function openModule(make: unknown, setting: ModuleSetting, source: string): Promise<OpenModule> {
  if (typeof make !== "function")
    throw new Error("its default export must be a function: async ({ project, home, happened }) => tools.");
  const taken = new Set<PropertyKey>();
  let isCopied = false;
  const watched = new Proxy(setting, {
    get: (_, key) => taken.add(key) && Reflect.get(setting, key),
    ownKeys() {
      isCopied = true;
      return Reflect.ownKeys(setting);
    },
  });
  const made: Record<string, Definition | undefined> = (await make(watched)) ?? {};
  // A spread reads every key, also in a module that has never heard of this one.
  const takes = (name: string): boolean =>
    (taken.has(name) && (!isCopied || source.includes(name))) || new RegExp(`\\w\\.${name}\\b`).test(source);
  const names = [...new Set([...MODULE_TOOLS, ...Object.keys(made)])].filter(
    (name) => typeof made[name] === "function" || typeof made[name]?.execute === "function",
  );
  return {
    offer: {
      tools: names.map((name) => ({ name, inputSchema: jsonSchemaOf(made[name]) })),
      happened: takes("happened"),
      context: takes("context"),
      twists: true,
    },
    async call({ tool, args, input, twist }) {
      if (twist) applyTwist(input, twist);
      const definition = made[tool] as Definition;
      if (typeof definition === "function") return Reflect.apply(definition, made, args ?? [input]);
      // A framework checks the input against the schema first, and the tool may rely on that.
      const checked = await definition.inputSchema?.["~standard"]?.validate(input);
      if (checked?.issues) throw new Error(checked.issues.map(({ message }) => message).join("; "));
      return Reflect.apply(definition.execute as () => unknown, definition, args ?? [checked ? checked.value : input]);
    },
  };
}

function applyTwist(input: unknown, twist: Twist): void {
  const holder = valueAt(input, twist.path.slice(0, -1)) as object;
  const set = (value: unknown): boolean => Reflect.set(holder, twist.path.at(-1) as PropertyKey, value);
  if ("number" in twist) set(Number(twist.number));
  else queueMicrotask(() => set(twist.later));
}

function jsonSchemaOf({ inputSchema }: Definition = {}): Schema | undefined {
  const standard = inputSchema?.["~standard"];
  try {
    return standard ? standard.jsonSchema?.input({ target: "draft-2020-12" }) : inputSchema;
  } catch {
    // It holds a type that JSON Schema cannot say.
    return undefined;
  }
}
