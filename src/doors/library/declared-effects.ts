// Checks what an application says that its tools do. A slip there would otherwise leave an effect undecided.
import type { DeclaredEffect } from "../../core/model/call.ts";
import { UsageError } from "../../core/model/errors.ts";
import { fieldsOf, isFields } from "../../core/model/fields.ts";
import { OPERATIONS } from "../../core/model/operation.ts";
import { shellQuote, suggestion } from "../../core/model/text.ts";
import { splitWords } from "../../core/policy/command-rules.ts";
import { MAPPED_OPERATIONS, type ToolMapping } from "../../core/policy/tool-effects.ts";

/** A `spawn` may be given as a command line alone. */
export type ToolEffect = DeclaredEffect | { readonly op: "spawn"; readonly target: string };

const TRANSFERS = ["move", "copy", "link", "symlink"];
const KINDS: readonly string[] = [...OPERATIONS, ...TRANSFERS, "unknown"];

export function checkedMapping(mapping: unknown): ToolMapping {
  if (!isFields(mapping)) throw new UsageError('effects must be a function, or an object such as { read: "path" }.');
  for (const [key, names] of Object.entries(mapping)) {
    if (!MAPPED_OPERATIONS.some((op) => op === key))
      throw new UsageError(`Unknown key "${key}" in effects. ${suggestion(key, MAPPED_OPERATIONS)}`);
    if (![names ?? []].flat().every((name) => typeof name === "string"))
      throw new UsageError(`effects.${key} must be the name of an argument, or a list of names.`);
  }
  return mapping;
}

export function checkedEffects(effects: unknown): DeclaredEffect[] {
  if (!Array.isArray(effects))
    throw new UsageError('effects must give a list, such as [{ op: "read", target: path }].');
  return effects.map((effect) => {
    const { op, target, from, argv } = fieldsOf(effect);
    if (typeof op !== "string" || !KINDS.includes(op))
      throw new UsageError(`An effect cannot have the op "${op}". ${suggestion(String(op), KINDS)}`);
    if (typeof target !== "string") throw new UsageError(`The target of a ${op} effect must be text.`);
    if (TRANSFERS.includes(op) && typeof from !== "string")
      throw new UsageError(`A ${op} effect needs "from" as text.`);
    return op === "spawn" && !argv ? { op: "shell", target: splitWords(target).map(shellQuote).join(" ") } : effect;
  });
}
