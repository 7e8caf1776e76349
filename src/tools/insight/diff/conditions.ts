import { isStricter } from "../../../core/model/decision.ts";
import { LimitError } from "../../../core/model/errors.ts";
import type { Node } from "../../../core/policy/conditions/syntax.ts";
import type { Policy } from "../../../core/policy/policy.ts";
import type { Rule } from "../../../core/policy/rule.ts";
import { everyCase } from "../conditions/cases.ts";
import { Logic, subjectsOf } from "../conditions/logic.ts";
import { keyOf, partsOf, textOf } from "../conditions/terms.ts";
import type { Difference } from "./difference.ts";
import { hasCondition, type Pair, WITH_EFFECTS } from "./probes.ts";
import { toolSamples } from "./word-samples.ts";

const MOST_SHOWN = 3;

/** The differences for tools that a condition holds for in either policy. */
export function conditionDifferences(pair: Pair): Difference[] {
  const rules = pair.flatMap((policy) => policy.rulesOf("tool"));
  if (!rules.some(({ when }) => when)) return [];
  const tools = toolSamples(rules)
    .filter((tool) => hasCondition(pair, tool))
    .sort((a, b) => a.split("/").length - b.split("/").length);
  const found = new Map<string, Difference>();
  for (const difference of tools.flatMap((tool) => differencesOn(tool, pair))) {
    const key = JSON.stringify([difference.direction, difference.what, difference.conditions]);
    if (!found.has(key)) found.set(key, difference);
  }
  return [...found.values()];
}

interface Part {
  readonly rule: Rule;
  readonly node: Node;
  readonly key: string;
}

function partsOn(tool: string, policy: Policy): Part[] {
  return policy.conditions
    .on(tool)
    .flatMap((rule) => partsOf(rule.when ?? "").map((node) => ({ rule, node, key: rule.verdict + keyOf(node) })));
}

function differencesOn(tool: string, pair: Pair): Difference[] {
  const [was, is] = pair.map((policy) => partsOn(tool, policy)) as [Part[], Part[]];
  const onlyIn = (parts: Part[], others: Part[]): Part[] =>
    parts.filter(({ key }) => !others.some((other) => other.key === key));
  const [removed, added] = [onlyIn(was, is), onlyIn(is, was)];
  const shown = ({ rule, node }: Part): string => `${rule.verdict} when ${textOf(node)}`;
  const changed = (added[0] ?? removed[0])?.rule;
  const described = {
    subject: "tool",
    what: changed ? `the condition of ${changed.name} changed` : `the rules on ${tool} changed`,
    conditions: { removed: removed.map(shown), added: added.map(shown) },
  };
  const incomparable: Difference = {
    ...described,
    direction: "wider",
    what: `${described.what}, and is not known to allow less, so it counts as wider`,
  };

  const [before, after] = [removed, added].map((parts) => new Set(parts.flatMap(({ node }) => subjectsOf(node))));
  const subjects = new Set([...(before ?? []), ...(after ?? [])]);
  try {
    const examples = examplesOn(tool, pair, subjects);
    // Two expressions may mean the same, so cases in which they come out differently show nothing.
    const isReplaced = [before, after].every((side) => side?.size && side.size < subjects.size);
    if (isReplaced && examples.has("wider")) return [incomparable];
    return [...examples].map(([direction, example]) => ({ ...described, direction, example }));
  } catch (error) {
    if (error instanceof LimitError) return [incomparable];
    throw error;
  }
}

/** For each direction in which the verdict can change, a case of it, told by the values of `subjects`. */
function examplesOn(
  tool: string,
  pair: Pair,
  subjects: Set<string>,
): Map<Difference["direction"], Difference["example"]> {
  const examples = new Map<Difference["direction"], Difference["example"]>();
  const logic = new Logic(pair.flatMap((policy) => policy.conditions.on(tool)));
  for (const hasEffects of [false, true]) {
    const policies = hasEffects ? pair.map((policy) => policy.assuming("allow")) : pair;
    const cases = everyCase((choose) => policies.map((policy) => policy.tool(tool, logic.outcomes(choose)).verdict));
    for (const { result, chosen } of cases) {
      const [before = "deny", after = "deny"] = result;
      const direction = isStricter(before, after) ? "wider" : "narrower";
      // A new grant takes nothing from a tool that had none, unless its effects had let it run.
      if (before === after || examples.has(direction) || (hasEffects && examples.has("wider"))) continue;
      const values = [...chosen].filter(([subject]) => subjects.has(subject)).slice(-MOST_SHOWN);
      const where = values.length > 0 ? [`where ${values.map((each) => logic.describe(...each)).join(" and ")}`] : [];
      const when = [...where, ...(hasEffects ? [WITH_EFFECTS] : [])].join(", ") || undefined;
      examples.set(direction, { op: "tool", target: tool, when, before, after });
    }
  }
  return examples;
}
