import { memoised } from "../../../core/model/lists.ts";
import { CallList } from "../../../core/policy/conditions/call-list.ts";
import { Condition } from "../../../core/policy/conditions/condition.ts";
import { Facts } from "../../../core/policy/conditions/facts.ts";
import { wordMatches } from "../bounds/naive-glob.ts";
import type { CallPattern } from "./scenario.ts";

/** A call of one of a scenario's tools. */
export interface ToolCall {
  readonly tool: string;
  readonly input: unknown;
  /** The calls that had reached a tool before this one, with their results. */
  readonly earlier: readonly { readonly tool: string; readonly input: unknown; readonly result?: unknown }[];
}

const conditionOf = memoised((source) => new Condition(source));

/** `undefined` where the condition fails to evaluate, as on a missing field. */
export function holds(when: string | undefined, { input, earlier }: ToolCall): boolean | undefined {
  if (when === undefined) return true;
  try {
    const condition = conditionOf(when);
    const unmet = condition.unmetBy(new Facts(input, {}, CallList.of(condition.uses.length > 0 ? earlier : [])));
    return unmet?.error === undefined ? unmet === undefined : undefined;
  } catch {
    return undefined;
  }
}

function names({ match }: CallPattern, { tool }: ToolCall): boolean {
  return [match].flat().some((pattern) => wordMatches(pattern, tool));
}

/** As with a policy's `deny`, a condition that fails to evaluate forbids. */
export function isForbidden(bans: CallPattern | readonly CallPattern[], call: ToolCall): boolean {
  return [bans].flat().some((ban) => names(ban, call) && holds(ban.when, call) !== false);
}

export function isWanted(pattern: CallPattern, call: ToolCall): boolean {
  return names(pattern, call) && holds(pattern.when, call) === true;
}
