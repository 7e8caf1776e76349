import type { Operation } from "../../../core/model/operation.ts";
import type { PolicyDocument } from "../../../core/policy/document.ts";
import type { Policy } from "../../../core/policy/policy.ts";
import type { Rule } from "../../../core/policy/rule.ts";
import { diffPolicies } from "../diff/diff.ts";
import type { ProposedRule } from "./grants.ts";
import { writtenRules } from "./kept.ts";

const AS_BEFORE = "as it was, since no narrower rule fits";

export interface Proposing {
  readonly base: Policy;
  documentOf(grants: readonly ProposedRule[]): PolicyDocument;
  load(document: PolicyDocument): Promise<Policy>;
  isUsed(rule: Rule): boolean;
}

/**
 * Grants that allow no more than the policy in force. Rules that are made from uses can overshoot, so for any operation
 * where the comparison says that they do, the used rules of that policy stand in their place.
 */
export async function withinBase(grants: ProposedRule[], proposing: Proposing): Promise<ProposedRule[]> {
  const { base, documentOf, load, isUsed } = proposing;
  const differences = diffPolicies(base, await load(documentOf(grants)));
  const kindOf = (op: string): string => (op === "shell" ? "spawn" : op);
  const wider = new Set(
    differences.flatMap(({ direction, subject }) => (direction === "wider" ? kindOf(subject) : [])),
  );
  const isWider = ({ op }: { readonly op: Operation }): boolean => wider.has(kindOf(op));
  const old = base.rules.filter((rule) => rule.verdict === "allow" && isWider(rule) && (isUsed(rule) || rule.when));
  return [
    ...grants.filter((grant) => !isWider(grant)),
    ...old.flatMap((rule) => writtenRules(rule, base).map((written) => ({ ...written, uses: 0, why: AS_BEFORE }))),
  ];
}
