import type { CallsUse, KeptField } from "./conditions/facts.ts";
import type { Rule } from "./rule.ts";
import type { RuleSet } from "./rule-set.ts";

/** What the conditions of a policy and of its narrowings are about. `Policy.tool` judges by them. */
export class ToolConditions {
  readonly #scopes: readonly RuleSet[];

  constructor(scopes: readonly RuleSet[]) {
    this.#scopes = scopes;
  }

  get exist(): boolean {
    return this.#scopes.some((scope) => scope.rules("tool").some(({ when }) => when));
  }

  /** The rules with a condition that hold for a tool. */
  on(tool: string): readonly Rule[] {
    return this.#scopes.flatMap(({ tools }) => tools.conditionsOn(tool));
  }

  /** What the verdict on a tool looks at among the earlier calls. */
  usesFor(tool: string): readonly CallsUse[] {
    return this.#scopes.flatMap(({ tools }) => tools.usesFor(tool));
  }

  /** Whether the verdict on a tool can depend on earlier calls. */
  readCalls(tool: string): boolean {
    return this.usesFor(tool).length > 0;
  }

  /** Whether some condition reads this field of a tool's calls, so that it must be kept. */
  need(tool: string, field: KeptField): boolean {
    return this.#scopes.some(({ tools }) => tools.needs(tool, field));
  }
}
