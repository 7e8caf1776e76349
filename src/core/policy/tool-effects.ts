import type { DeclaredEffect } from "../model/call.ts";
import { isPathOperation } from "../model/operation.ts";
import { foldCase } from "../model/text.ts";

export const MAPPED_OPERATIONS = ["read", "write", "delete", "network", "shell"] as const;

/** For each operation, the arguments that name its targets. `a.b` reaches into objects and lists. */
export type ToolMapping = { readonly [Op in (typeof MAPPED_OPERATIONS)[number]]?: string | readonly string[] };

function valuesAt(value: unknown, keys: readonly string[]): unknown[] {
  if (Array.isArray(value)) return value.flatMap((item) => valuesAt(item, keys));
  const [key, ...deeper] = keys;
  // An optional argument is left out, or null where a model must give each.
  if (value === undefined || value === null) return [];
  if (key === undefined) return [value];
  if (typeof value !== "object") return [undefined];
  // Some tools ignore the case of keys.
  const names = new Set([key, ...Object.keys(value).filter((name) => foldCase(name) === foldCase(key))]);
  return [...names].flatMap((name) => valuesAt((value as Record<string, unknown>)[name], deeper));
}

/** A tool may do anything to a folder that it is given, so each path is taken with all below it. */
export function toolEffects(mapping: ToolMapping, input: unknown): DeclaredEffect[] {
  return MAPPED_OPERATIONS.flatMap((op) =>
    [mapping[op] ?? []].flat().flatMap((argument) =>
      valuesAt(input, argument.split(".")).map((target): DeclaredEffect => {
        if (typeof target === "string") return isPathOperation(op) ? { op, target, reach: "tree" } : { op, target };
        const why = `The argument "${argument}" is not text, so what the tool does to it cannot be known.`;
        return { op: "unknown", target: argument, why, alwaysAsk: true };
      }),
    ),
  );
}
