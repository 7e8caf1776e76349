import { LimitError } from "../../../core/model/errors.ts";
import type { Policy } from "../../../core/policy/policy.ts";
import type { Rule } from "../../../core/policy/rule.ts";
import { type Choose, everyCase } from "../conditions/cases.ts";
import { Logic } from "../conditions/logic.ts";

/** A sentence about a `tool` rule that conditions, its own or those of others, leave with nothing to do. */
export function idleByCondition(rule: Rule, policy: Policy): string | undefined {
  const { op, name, match, when, verdict } = rule;
  const others = op === "tool" ? policy.conditions.on(match) : [];
  if (!when && others.length === 0) return undefined;
  const logic = new Logic([rule, ...others]);
  if (when && isNever((choose) => logic.is(when, true, choose)))
    return `${name} has a condition that is never true. Check its comparisons, and its use of && and ||.`;
  if (verdict !== "allow" || match.includes("*")) return undefined;

  const required = others.find((other) => other.verdict === "allow" && other.match === match);
  if (!when && required)
    return `${name} adds nothing: every call still needs the condition of ${required.name}. Remove one of them.`;
  const stricter = new Set<string>();
  const allows = (choose: Choose): boolean => {
    if (when && !logic.is(when, true, choose)) return false;
    const ruling = policy.tool(match, logic.outcomes(choose));
    const cause = ruling.rule ?? ruling.unmet;
    if (cause) stricter.add(cause.name);
    // A question that is not trusted only pauses what a grant allows.
    return ruling.verdict === "allow" || (ruling.verdict === "ask" && cause?.untrusted === true);
  };
  if (!isNever(allows) || stricter.size === 0) return undefined;
  return `${name} can never apply: whatever it allows is stopped by ${[...stricter].join(" or ")}. Check their conditions.`;
}

/** In doubt it can happen, so nobody is warned. */
function isNever(test: (choose: Choose) => boolean): boolean {
  try {
    for (const { result } of everyCase(test)) if (result) return false;
    return true;
  } catch (error) {
    if (error instanceof LimitError) return false;
    throw error;
  }
}
