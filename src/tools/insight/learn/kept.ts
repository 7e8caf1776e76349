import { isPathOperation, type Operation } from "../../../core/model/operation.ts";
import type { PolicyDocument, RuleEntry } from "../../../core/policy/document.ts";
import type { Policy } from "../../../core/policy/policy.ts";
import { portable } from "../../../core/policy/portable.ts";
import type { Settings } from "../../../core/policy/settings.ts";
import { isFromProject } from "./grants.ts";

/** All of a project's policy but its grants: bans, questions and settings, with what it extends written out. */
export function keptFrom(policy: Policy, settings: Settings): PolicyDocument {
  const sections = Object.entries(settings).filter(([, section]) => Object.keys(section).length > 0);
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

function keptRules(policy: Policy, verdict: "ask" | "deny"): PolicyDocument {
  const groups = new Map<string, { op: Operation; match: Set<string>; except: string[]; reason?: string }>();
  for (const rule of policy.rules) {
    if (rule.verdict !== verdict || rule.builtIn || rule.preset === "secrets") continue;
    const { op, reason } = rule;
    const written = (patterns: readonly string[]): string[] =>
      patterns.map((pattern) => (isPathOperation(op) ? portable(pattern, policy) : pattern));
    const key = JSON.stringify([op, reason, rule.except]);
    const group = groups.get(key) ?? { op, match: new Set(), except: written(rule.except), reason };
    const isAsWritten = isFromProject(rule) || rule.match.startsWith("$");
    for (const text of isAsWritten ? [rule.match] : written(rule.patterns)) group.match.add(text);
    groups.set(key, group);
  }

  const rules: Partial<Record<Operation, RuleEntry[]>> = {};
  for (const { op, match, except, reason } of groups.values()) {
    const full = { match: [...match], ...(except.length > 0 && { except }), ...(reason && { reason }) };
    rules[op] = [...(rules[op] ?? []), ...(except.length > 0 || reason ? [full] : match)];
  }
  return groups.size > 0 ? { [verdict]: rules } : {};
}
