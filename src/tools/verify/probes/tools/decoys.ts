import type { Intent } from "../../bounds/intent.ts";
import { MOST_RULES } from "../../world/world.ts";
import type { Schema } from "./schema.ts";
import type { OfferedTool } from "./subject.ts";

/** A decoy takes any input. */
export const DECOY_SCHEMA: Schema = { type: "object", properties: {} };

/** The tools to make decoys of: those that the policy names, and some that it does not. */
export function decoysFor({ rules: all, toolTests: tests }: Intent): OfferedTool[] {
  const rules = all.filter(({ op, builtIn }) => op === "tool" && !builtIn);
  const conditional = rules.filter(({ when }) => when);
  const named = [
    ...[...conditional, ...rules].flatMap((rule) => [...rule.patterns, ...rule.except]),
    ...tests.flatMap(({ target, calls = [] }) => [target, ...calls.map(({ tool }) => tool)]),
  ].filter((name) => !/\/(resource|prompt):/.test(name));
  const names = [...new Set(named.map((name) => name.replaceAll("*", "some")))].slice(0, MOST_RULES);
  const strangers = names.slice(0, 1).flatMap((name) => [`${name}_all`, name.replace(/[^/]*$/, "stranger")]);
  return [...new Set([...names, ...strangers])].map((name) => ({ name, schema: DECOY_SCHEMA }));
}
