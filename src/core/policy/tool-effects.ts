import type { DeclaredEffect } from "../model/call.ts";
import { isFields } from "../model/fields.ts";
import { isPathOperation } from "../model/operation.ts";
import { foldCase } from "../model/text.ts";
import { isNearMiss } from "./mapped-names.ts";

export const MAPPED_OPERATIONS = ["read", "write", "delete", "network", "shell"] as const;

/** For each operation, the arguments that name its targets. `a.b` reaches into objects and lists. */
export type ToolMapping = { readonly [Op in (typeof MAPPED_OPERATIONS)[number]]?: string | readonly string[] };

export function namesIn(mapping: ToolMapping): string[] {
  return MAPPED_OPERATIONS.flatMap((op) => mapping[op] ?? []);
}

export function valuesAt(value: unknown, keys: readonly string[]): unknown[] {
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

/** An argument of the call that `name`, which the call lacks, was probably meant to be. */
function meantBy(name: string, mapped: readonly string[], input: unknown): string | undefined {
  const keys = name.split(".");
  for (const [depth, key] of keys.entries()) {
    const above = keys.slice(0, depth);
    const isMapped = (other: string): boolean =>
      mapped.some((each) => foldCase(`${each}.`).startsWith(foldCase([...above, other, ""].join("."))));
    for (const fields of valuesAt(input, above).filter(isFields)) {
      const given = Object.keys(fields);
      if (given.some((other) => foldCase(other) === foldCase(key))) continue;
      const holdsText = (other: string): boolean =>
        valuesAt(fields[other], keys.slice(depth + 1)).some((value) => typeof value === "string");
      const meant = given.find((other) => isNearMiss(other, key) && !isMapped(other) && holdsText(other));
      if (meant !== undefined) return meant;
    }
  }
  return undefined;
}

/** Without a schema, only a call can show that a name is misspelt. */
function doubtsAbout(mapping: ToolMapping, input: unknown): DeclaredEffect[] {
  const mapped = namesIn(mapping);
  return mapped.flatMap((name): DeclaredEffect | [] => {
    const meant = meantBy(name, mapped, input);
    if (meant === undefined) return [];
    const why = `The tool's mapping names the argument "${name}", but the call gives "${meant}". Correct the name, or map both.`;
    return { op: "unknown", target: name, why, alwaysAsk: true };
  });
}

/** A tool may do anything to a folder that it is given, so each path is taken with all below it. */
export function toolEffects(mapping: ToolMapping, input: unknown): DeclaredEffect[] {
  const effects = MAPPED_OPERATIONS.flatMap((op) =>
    [mapping[op] ?? []].flat().flatMap((argument) =>
      valuesAt(input, argument.split(".")).map((target): DeclaredEffect => {
        if (typeof target === "string") return isPathOperation(op) ? { op, target, reach: "tree" } : { op, target };
        const why = `The argument "${argument}" is not text, so what the tool does to it cannot be known.`;
        return { op: "unknown", target: argument, why, alwaysAsk: true };
      }),
    ),
  );
  return [...effects, ...doubtsAbout(mapping, input)];
}
