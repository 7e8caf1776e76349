import { parseArgs } from "node:util";
import { UsageError } from "../../core/model/errors.ts";
import { suggestion } from "../../core/model/text.ts";
import type { Command, Invocation, OptionSpec, OptionSpecs } from "./command.ts";

export const COMMON_OPTIONS: OptionSpecs = {
  policy: { value: "FILE", help: "Use this policy in place of the nearest ambit.yaml" },
  help: { short: "h", help: "Show this help" },
};

export function optionsOf(command: Command): OptionSpecs {
  return { ...command.options, ...COMMON_OPTIONS };
}

export function takesValue(spec: OptionSpec): boolean {
  return spec.value !== undefined || spec.choices !== undefined;
}

export function parseInvocation(command: Command, args: readonly string[]): Invocation<OptionSpecs> {
  const specs = optionsOf(command);
  const types = Object.entries(specs).map(([name, spec]) => [
    name,
    { type: takesValue(spec) ? "string" : "boolean", ...(spec.short && { short: spec.short }) },
  ]);
  // Not strict, so that the messages are ours and can offer the nearest name.
  const { tokens } = parseArgs({ args: [...args], options: Object.fromEntries(types), strict: false, tokens: true });

  const options: Record<string, unknown> = {};
  const operands: string[] = [];
  const rest: string[] = [];
  let words = operands;
  for (const token of tokens) {
    if (token.kind === "option-terminator") words = rest;
    else if (token.kind === "positional") words.push(token.value);
    else {
      const spec = Object.hasOwn(specs, token.name) ? specs[token.name] : undefined;
      if (!spec) {
        const names = Object.keys(specs).map((name) => `--${name}`);
        const mayBeAProgramsOwn = operands.length > 0 && command.usage.some((form) => form.includes(" -- "));
        const hint = mayBeAProgramsOwn
          ? "\nIf it belongs to the command that you named, put -- before that command."
          : "";
        throw new UsageError(`Unknown option ${token.rawName}. ${suggestion(token.rawName, names)}${hint}`);
      }
      const value = checkedValue(token.rawName, spec, token.value);
      options[token.name] = spec.multiple ? [...((options[token.name] as unknown[]) ?? []), value] : value;
    }
  }
  return { options, operands, rest } as Invocation<OptionSpecs>;
}

function checkedValue(flag: string, spec: OptionSpec, value: string | undefined): string | true {
  if (!takesValue(spec)) {
    if (value !== undefined) throw new UsageError(`${flag} takes no value.`);
    return true;
  }
  if (value === undefined) throw new UsageError(`${flag} needs a value: ${spec.choices?.join(", ") ?? spec.value}.`);
  if (spec.choices && !spec.choices.includes(value)) {
    throw new UsageError(`${flag} cannot be "${value}". ${suggestion(value, spec.choices)}`);
  }
  return value;
}
