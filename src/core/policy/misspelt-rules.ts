// A ban on `delete_projcet` holds for nothing, and `delete_project` stays as open as the grants leave it.
import { isSlipOf } from "./conditions/misspelt-tools.ts";
import { starMatcher } from "./glob.ts";
import type { Rule } from "./rule.ts";

/**
 * A warning for each ban, question or condition that names none of these tools, and was probably meant to. One policy
 * serves many agents and servers, so that is a name that is a slip away from a tool's, or any name under `server`.
 */
export function misspeltRules(rules: readonly Rule[], tools: readonly string[], server?: string): string[] {
  const names = server === undefined ? tools : tools.flatMap((tool) => [`${server}/${tool}`, tool]);
  const bounds = rules.filter(({ verdict, when }) => verdict !== "allow" || when);
  const spelt = new Set(bounds.flatMap(({ patterns }) => patterns));
  const unbound = names.filter((name) => !spelt.has(name));
  return bounds.flatMap(({ name: rule, match }) => {
    const matcher = starMatcher(match);
    if (/\b(resource|prompt):/.test(match) || names.some((name) => matcher.test(name))) return [];
    // Two letters that have changed places count as two slips.
    const slips = match.length - match.indexOf("/") > 5 ? 2 : 1;
    const meant = unbound.find((name) => isSlipOf(name, match, slips));
    if (meant) return [`${rule} names no tool here, so it does not hold for "${meant}". Did you mean that one?`];
    return server !== undefined && match.startsWith(`${server}/`) ? [`${rule} names no tool of this server.`] : [];
  });
}
