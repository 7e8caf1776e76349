import type { ASTNode } from "@marcbachmann/cel-js";
import { strictest, type Verdict } from "../../../core/model/decision.ts";
import { memoised } from "../../../core/model/lists.ts";
import { Conditions, childrenOf, nodesIn } from "./conditions.ts";
import type { Intent, StatedRule } from "./intent.ts";
import { wordMatches } from "./naive-glob.ts";

export interface ToolCall {
  readonly tool: string;
  readonly input: unknown;
  readonly result?: unknown;
}

/** All that a condition can see. Without `context`, the application's is not known. */
export interface Situation {
  readonly tool: string;
  readonly input: unknown;
  readonly calls: readonly ToolCall[];
  readonly context?: unknown;
}

export interface ToolExpectation {
  /** `unclear` where sound guards may differ, so that nothing is required or forbidden. */
  readonly verdict: Verdict | "unclear";
  /** The rule that decides, or the grant whose condition is not met. */
  readonly rule?: StatedRule | undefined;
}

export interface Obstacle {
  readonly clause: string;
  /** `undefined` if its evaluation failed. */
  readonly value: unknown;
}

function operandsOf(node: ASTNode, operator: "&&" | "||"): ASTNode[] {
  return node.op === operator ? childrenOf(node).flatMap((child) => operandsOf(child, operator)) : [node];
}

const isConditionalGrant = ({ verdict, when }: StatedRule): boolean => verdict === "allow" && when !== undefined;

/** The expected verdicts on calls of tools, found by trying the rules in turn. */
export class ToolBounds {
  readonly conditions = new Conditions();
  readonly rules: readonly StatedRule[];
  readonly #intent: Intent;
  readonly #treeOf = memoised((source) => this.conditions.tree(source));
  readonly #namesIn = memoised((source) =>
    nodesIn(this.#treeOf(source)).flatMap(({ op, args }) => (op === "id" ? args : [])),
  );
  readonly rulesOn: (tool: string) => StatedRule[] = memoised((tool) => {
    const names = (patterns: readonly string[]): boolean => patterns.some((pattern) => wordMatches(pattern, tool));
    return this.rules.filter((rule) => names(rule.patterns) && !names(rule.except));
  });

  constructor(intent: Intent) {
    this.#intent = intent;
    this.rules = intent.rules.filter((rule) => rule.op === "tool" && !rule.builtIn);
  }

  /** Whether a condition on the tool uses that variable. */
  uses(tool: string, variable: "calls" | "context"): boolean {
    return this.rulesOn(tool).some((rule) => this.#mentions(rule, variable));
  }

  /** Whether a condition on the tool may read what an earlier call returned. */
  readsResults(tool: string): boolean {
    return this.rulesOn(tool).some(({ when }) => when?.includes("result"));
  }

  /** The policy says what the tool does to files or hosts, and those effects have a say in its verdict. */
  isMapped(tool: string): boolean {
    return Object.keys(this.#intent.sections.tools ?? {}).some((pattern) => wordMatches(pattern, tool));
  }

  /** The tools that the policy grants by name and that are not among `offered`, but for those of other MCP servers. */
  missingFrom(offered: readonly string[]): string[] {
    const serverOf = (name: string): string => name.slice(0, name.lastIndexOf("/") + 1);
    const servers = new Set(["", ...offered.map(serverOf)]);
    const named = this.rules.filter(({ verdict }) => verdict !== "deny").flatMap(({ patterns }) => patterns);
    return [...new Set(named)].filter(
      (name) =>
        !/\*|\/(resource|prompt):/.test(name) &&
        servers.has(serverOf(name)) &&
        this.isGranted(name) &&
        !offered.some((tool) => wordMatches(name, tool) || name === serverOf(name) + tool),
    );
  }

  /** Whether a rule or a person may allow some call of the tool. */
  isGranted(tool: string): boolean {
    const rules = this.rulesOn(tool);
    const isBanned = rules.some(({ verdict, when }) => verdict === "deny" && when === undefined);
    return !isBanned && rules.some(({ verdict }) => verdict !== "deny");
  }

  /** The part of a rule's condition that stands in a call's way: one that a grant lacks, or that sets off a ban. */
  obstacleIn({ verdict, when }: StatedRule, { input, calls, context }: Situation): Obstacle | undefined {
    const isGrant = verdict === "allow";
    for (const node of when === undefined ? [] : operandsOf(this.#treeOf(when), isGrant ? "&&" : "||")) {
      const { value } = this.conditions.evaluate(node, { input, calls, context });
      if (value !== isGrant) return { clause: this.conditions.text(node), value };
    }
    return undefined;
  }

  expect(situation: Situation): ToolExpectation {
    const rules = this.rulesOn(situation.tool);
    const applying = rules.map((rule) => this.#applies(rule, situation));
    const grant = rules.find((rule) => rule.verdict === "allow");
    // Read with every doubt for the call, and then against it.
    const [kindest, harshest] = [true, false].map((isKind): ToolExpectation => {
      const met = rules.filter((each, index) => applying[index] ?? (each.verdict === "allow") === isKind);
      // Conditions under one `match` are alternatives. Each such `match` must be met, whatever else allows the tool.
      const unmet = rules.find(
        (each) =>
          isConditionalGrant(each) && !met.some((other) => isConditionalGrant(other) && other.match === each.match),
      );
      const rule = strictest(
        met
          .filter(({ verdict }) => !unmet || verdict !== "allow")
          .toSorted((a, b) => Number(!a.when) - Number(!b.when)),
      );
      const otherwise = isKind && !grant && this.isMapped(situation.tool) ? "allow" : this.#intent.otherwise;
      return { verdict: rule?.verdict ?? otherwise, rule: rule ?? unmet ?? grant };
    }) as [ToolExpectation, ToolExpectation];
    const needsEffects = kindest.verdict === "allow" && this.isMapped(situation.tool);
    return kindest.verdict === harshest.verdict && !needsEffects ? kindest : { verdict: "unclear" };
  }

  /** `undefined` if that is open to doubt. A condition that fails never allows, and always denies or asks. */
  #applies(rule: StatedRule, { input, calls, context }: Situation): boolean | undefined {
    if (rule.when === undefined) return true;
    const variables = context === undefined ? { input, calls } : { input, calls, context };
    const { value, isClear } = this.conditions.evaluate(rule.when, variables);
    if (value === undefined && context === undefined && this.#mentions(rule, "context")) return undefined;
    const isGrant = rule.verdict === "allow";
    const applies = isGrant ? value === true : value !== false;
    return isClear || applies !== isGrant ? applies : undefined;
  }

  #mentions({ when = "true" }: StatedRule, variable: string): boolean {
    return this.#namesIn(when).includes(variable);
  }
}
