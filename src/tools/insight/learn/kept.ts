import { isPathOperation, type Operation } from "../../../core/model/operation.ts";
import type { PolicyDocument, RuleEntry } from "../../../core/policy/document.ts";
import type { Policy } from "../../../core/policy/policy.ts";
import { portable } from "../../../core/policy/portable.ts";
import type { Rule } from "../../../core/policy/rule.ts";
import { type Draft, isFromProject } from "./grants.ts";

/** All of a project's policy but its grants: bans, questions and settings, with what it extends written out. */
export function keptFrom(policy: Policy): PolicyDocument {
  const sections = Object.entries(policy.settings).filter(([, section]) => Object.keys(section).length > 0);
  return { ...keptRules(policy, "ask"), ...keptRules(policy, "deny"), ...Object.fromEntries(sections) };
}

/** What a policy has taken out of the `secrets` preset, which a proposal extends and does not write out. */
export function keptExemptions(policy: Policy): PolicyDocument {
  const exempt: Partial<Record<Operation, string[]>> = {};
  for (const { op, preset, exempt: patterns } of policy.rules) {
    if (preset !== "secrets" || !patterns) continue;
    exempt[op] = [...new Set([...(exempt[op] ?? []), ...patterns.map((pattern) => portable(pattern, policy))])];
  }
  return Object.keys(exempt).length > 0 ? { exempt } : {};
}

/** A rule as the project's own file would state it. */
export function writtenRules(rule: Rule, policy: Policy): Draft[] {
  const { op, methods, paths, when } = rule;
  const written = (patterns: readonly string[]): string[] =>
    patterns.map((pattern) => (isPathOperation(op) ? portable(pattern, policy) : pattern));
  const matches = isFromProject(rule) || rule.match.startsWith("$") ? [rule.match] : written(rule.patterns);
  return matches.map((match) => ({ op, match, except: written(rule.except), methods, paths, when }));
}

/** What stands beside `match` in a rule. */
function boundsIn({ except, methods, paths, when }: Draft): object {
  return Object.fromEntries(Object.entries({ except, methods, paths, when }).filter(([, bound]) => bound?.length));
}

export function withRules(given: PolicyDocument["allow"], added: readonly Draft[]): PolicyDocument["allow"] {
  const rules = { ...given };
  for (const rule of added) {
    const [{ op, match }, bounds] = [rule, boundsIn(rule)];
    rules[op] = [rules[op] ?? [], Object.keys(bounds).length > 0 ? { match, ...bounds } : match].flat();
  }
  return rules;
}

function keptRules(policy: Policy, verdict: "ask" | "deny"): PolicyDocument {
  const groups = new Map<string, { op: Operation; match: Set<string>; more: object }>();
  for (const rule of policy.rules) {
    if (rule.verdict !== verdict || rule.builtIn || rule.preset === "secrets") continue;
    const { op, reason } = rule;
    for (const written of writtenRules(rule, policy)) {
      const more = { ...boundsIn(written), ...(reason && { reason }) };
      const key = JSON.stringify([op, more]);
      const group = groups.get(key) ?? { op, match: new Set(), more };
      groups.set(key, group);
      group.match.add(written.match);
    }
  }

  const rules: Partial<Record<Operation, RuleEntry[]>> = {};
  for (const { op, match, more } of groups.values())
    rules[op] = [...(rules[op] ?? []), ...(Object.keys(more).length > 0 ? [{ match: [...match], ...more }] : match)];
  return groups.size > 0 ? { [verdict]: rules } : {};
}
