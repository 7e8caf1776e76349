import { isStricter } from "../../../core/model/decision.ts";
import { LimitError } from "../../../core/model/errors.ts";
import { OPERATIONS, type Operation } from "../../../core/model/operation.ts";
import type { Policy } from "../../../core/policy/policy.ts";
import type { Rule, Ruling } from "../../../core/policy/rule.ts";
import { conditionDifferences } from "./conditions.ts";
import type { Difference } from "./difference.ts";
import { type Pair, probesFor, type Query } from "./probes.ts";
import { settingDifferences } from "./settings.ts";

/** The permissions that became wider or narrower between two policies of one project. */
export function diffPolicies(before: Policy, after: Policy, onProgress?: (op: Operation) => void): Difference[] {
  const pair = [before, after] as const;
  const ofRules = OPERATIONS.filter((op) => op !== "shell").flatMap((op) => {
    onProgress?.(op);
    try {
      return ruleDifferences(op, pair);
    } catch (error) {
      if (!(error instanceof LimitError)) throw error;
      const what = `The rules changed and cannot be compared, so they count as wider. ${error.message.slice(0, -1)}`;
      return { direction: "wider", subject: op, what } as const;
    }
  });
  return [...ofRules, ...settingDifferences(pair)];
}

const meaningOf = ({ verdict, op, match, patterns, except, methods, paths, presumed, when }: Rule): string =>
  JSON.stringify([verdict, op, patterns.length > 0 ? patterns : match, except, methods, paths, presumed, when]);

/** Each with a policy that names only what it does, so that a change can be put down to it. */
function exemptionsOnlyIn(policy: Policy, other: Policy, wanted: Operation): { name: string; alone: Policy }[] {
  const known = new Set(other.exemptions.map(({ op, patterns }) => JSON.stringify([op, patterns])));
  return policy.exemptions
    .filter(
      ({ op, patterns }) => (op === "shell" ? "spawn" : op) === wanted && !known.has(JSON.stringify([op, patterns])),
    )
    .map(({ op, name, patterns }) => ({
      name,
      alone: policy.replacedBy({ document: { allow: { [op]: patterns } }, label: "", folder: policy.project }),
    }));
}

function ruleDifferences(op: Exclude<Operation, "shell">, pair: Pair): Difference[] {
  const [before, after] = pair;
  const isOwn = (rule: Rule): boolean => rule.op === op || (op === "spawn" && rule.op === "shell");
  const [was, is] = pair.map((policy) => new Set(policy.rules.filter(isOwn).map(meaningOf))) as [
    Set<string>,
    Set<string>,
  ];
  if (before.otherwise === after.otherwise && was.size === is.size && [...was].every((rule) => is.has(rule))) return [];

  const isNew = (rule: Rule | undefined): boolean => rule !== undefined && !was.has(meaningOf(rule));
  const isGone = (rule: Rule | undefined): boolean => rule !== undefined && !is.has(meaningOf(rule));
  const causeOf = ({ rule: old }: Ruling, { rule: now, verdict }: Ruling): string => {
    if (isNew(now)) return `${now?.name} applies`;
    if (isGone(old)) return `${old?.name} no longer applies`;
    if (!now && before.otherwise !== after.otherwise) return `otherwise is ${verdict}`;
    return now ? `${now.name} applies` : `${old?.name} no longer applies`;
  };

  const exempted = { wider: exemptionsOnlyIn(after, before, op), narrower: exemptionsOnlyIn(before, after, op) };

  const found = new Map<string, { difference: Difference; probe: Query }>();
  for (const probes of probesFor(op, pair, (rule) => isNew(rule) || isGone(rule))) {
    for (const probe of probes) {
      const [old, now] = [probe.ruling(before), probe.ruling(after)];
      if (old.verdict === now.verdict) continue;
      const direction = isStricter(old.verdict, now.verdict) ? "wider" : "narrower";
      const ban = (direction === "wider" ? old : now).rule;
      const exemption = ban?.extendedBy && exempted[direction].find(({ alone }) => probe.ruling(alone).rule);
      const what = exemption
        ? `${exemption.name} ${direction === "wider" ? "applies" : "no longer applies"}`
        : causeOf(old, now);
      const key = [direction, what].join();
      const example = { op: probe.op, target: probe.target, when: probe.when, before: old.verdict, after: now.verdict };
      if (probe.obscurity < (found.get(key)?.probe.obscurity ?? Infinity)) {
        found.set(key, { probe, difference: { direction, subject: probe.op, what, example } });
      }
      break;
    }
  }
  return [
    ...[...found.values()].map(({ difference }) => difference),
    ...(op === "tool" ? conditionDifferences(pair) : []),
  ];
}
