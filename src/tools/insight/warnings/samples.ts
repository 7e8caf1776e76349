import { isPathOperation, type Operation } from "../../../core/model/operation.ts";
import { splitWords } from "../../../core/policy/command-rules.ts";
import type { Endpoint } from "../../../core/policy/endpoint.ts";
import { unescapeGlob } from "../../../core/policy/glob.ts";
import { parseHostPattern } from "../../../core/policy/network-rules.ts";
import type { Rule, Ruling } from "../../../core/policy/rule.ts";
import { rulingOf } from "../../../core/policy/rule.ts";
import { RuleSet } from "../../../core/policy/rule-set.ts";
import { hostSamples } from "../diff/host-samples.ts";
import { EXAMPLE } from "../diff/names.ts";
import { pathSamples } from "../diff/path-samples.ts";
import { commandSamples, toolSamples } from "../diff/word-samples.ts";

/** One target of an operation, which any set of rules can judge. */
export interface Sample {
  judge(rules: RuleSet): Ruling;
}

export function ruleSetOf(rules: readonly Rule[], ignoresCase: boolean): RuleSet {
  return new RuleSet((op) => rules.filter((rule) => rule.op === op), "deny", ignoresCase);
}

const ofEndpoint = (endpoint: Endpoint): Sample => ({ judge: ({ network }) => network.judge(endpoint, "deny") });
const ofTool = (name: string): Sample => ({ judge: ({ tools }) => rulingOf(tools.marks(name), "deny") });
const ofCommand = (argv: readonly string[]): Sample => ({
  judge: ({ commands }) => rulingOf(commands.marks(argv), "deny"),
});

/** At least one sample for each way that a few rules can combine. */
export function* samplesOf(op: Operation, rules: readonly Rule[], ignoresCase: boolean): Generator<Sample> {
  if (isPathOperation(op)) {
    for (const path of pathSamples(
      rules.map((rule) => [rule]),
      undefined,
      ignoresCase,
    ))
      yield { judge: (set) => set.paths(op).judge(path, false, undefined, "deny") };
  } else if (op === "network") yield* hostSamples(rules).map(ofEndpoint);
  else if (op === "tool") yield* toolSamples(rules).map(ofTool);
  else for (const argv of commandSamples(rules)) yield ofCommand(argv);
}

/** A quick guess at something that a pattern matches. */
export function exampleOf(op: Operation, pattern: string): Sample {
  if (isPathOperation(op)) {
    const path = unescapeGlob(
      pattern.replace(/(?<!\\)(\*+|\?|\[(.)[^\]]*\])/g, (all, _, first) => first ?? (all === "?" ? "x" : EXAMPLE)),
    );
    return { judge: (set) => set.paths(op).judge(path, false, undefined, "deny") };
  }
  const filled = (text: string): string => text.replaceAll("*", EXAMPLE);
  if (op === "tool") return ofTool(filled(pattern));
  if (op !== "network") return ofCommand(splitWords(filled(pattern)));
  const { key = "", range, port } = parseHostPattern(pattern) ?? {};
  return ofEndpoint({ host: range?.[0].toString() ?? filled(key), port: typeof port === "number" ? port : 443 });
}
