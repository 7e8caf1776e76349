import type { Policy } from "../../../core/policy/policy.ts";
import type { Rule } from "../../../core/policy/rule.ts";
import { diffPolicies } from "../diff/diff.ts";
import type { ProposedRule } from "./grants.ts";
import { withRules, writtenRules } from "./kept.ts";

const AS_BEFORE = "as it was, since no narrower rule fits";

/**
 * Grants that allow no more than those of the policy in force. Rules that are made from uses can overshoot, so for any
 * operation where they do, the used rules of that policy stand in their place. Bans are all kept, and need no look.
 */
export function withinBase(grants: ProposedRule[], base: Policy, isUsed: (rule: Rule) => boolean): ProposedRule[] {
  const old = base.rules
    .filter((rule) => rule.verdict === "allow" && isUsed(rule))
    .flatMap((rule) => writtenRules(rule, base).map((written) => ({ ...written, uses: 0, why: AS_BEFORE })));
  const allowing = (rules: readonly ProposedRule[]): Policy =>
    base.replacedBy({ document: { allow: withRules({}, rules) }, label: "", folder: base.project });
  const wider = diffPolicies(allowing(old), allowing(grants))
    .filter(({ direction }) => direction === "wider")
    // A `shell` rule also lets its command start.
    .flatMap(({ subject }) => (subject === "spawn" ? [subject, "shell"] : subject));
  const isWider = ({ op }: ProposedRule): boolean => wider.includes(op);
  return [...grants.filter((grant) => !isWider(grant)), ...old.filter(isWider)];
}
