import type { Verdict } from "../model/decision.ts";
import { fileUnder, memoised } from "../model/lists.ts";
import { shorten } from "../model/text.ts";
import type { CallsUse, KeptField } from "./conditions/calls-use.ts";
import { Condition, type Unmet } from "./conditions/condition.ts";
import type { Facts } from "./conditions/facts.ts";
import { starMatcher } from "./glob.ts";
import { givesRights, isExcepted, type Mark, marksOf, type Rule, type Ruling, rulingOf } from "./rule.ts";
import { Wildcards } from "./wildcards.ts";

const MOST_NOTED = 3;

type Conditional = Rule & { readonly when: string };
const isConditional = (rule: Rule): rule is Conditional => rule.when !== undefined;

/** The `tool` rules. Tools are called `name` or `server/name`. */
export class ToolRules {
  readonly #rules: readonly Rule[];
  readonly #marks = new Wildcards<Mark[]>(starMatcher);
  readonly #condition = memoised((source) => new Condition(source));
  #kept: Map<string | undefined, string[]> | undefined;

  constructor(rules: readonly Rule[]) {
    this.#rules = rules;
    for (const [pattern, mark] of marksOf(rules)) this.#marks.at(pattern, []).push(mark);
  }

  /** `unnamed` is the verdict where no rule names the tool, and `unmet` where a grant's condition does not hold. */
  judge(tool: string, facts: Facts | "best", unnamed: Verdict, unmet: Verdict): Ruling {
    const rules = this.#rulesOn(tool);
    if (facts === "best")
      return rulingAmong(
        rules.filter((rule) => rule.verdict === "allow" || !rule.when),
        unnamed,
      );
    if (!rules.some(isConditional)) return rulingAmong(rules, unnamed);

    const ban = this.#applying(rules, "deny", facts)[0];
    if (ban) return ban;
    const questions = this.#applying(rules, "ask", facts);
    const { grants, failures } = this.#grants(rules, facts);
    const ruling = rulingAmong(
      [...grants, ...questions.flatMap(({ rule }) => rule ?? [])],
      failures.length > 0 ? unmet : unnamed,
    );
    if (ruling.verdict === "allow") return ruling;
    const notes = [
      questions.find(({ rule }) => rule === ruling.rule)?.note,
      ...failures.slice(0, MOST_NOTED).map(noteOn),
    ];
    return {
      ...ruling,
      note: notes.filter(Boolean).join(" ") || undefined,
      ...(!ruling.rule && failures[0] && { unmet: failures[0].rule }),
      ...((failures.length > 0 || questions.some(({ rule }) => rule?.when)) && { isConditional: true }),
    };
  }

  singlesOut(tool: string): boolean {
    return this.#rulesOn(tool).some(
      ({ when, verdict, match }) => when || (verdict !== "allow" && !match.includes("*")),
    );
  }

  readsCalls(tool: string): boolean {
    return this.#rulesOn(tool).some((rule) => this.#usesOf(rule).length > 0);
  }

  keeps(tool: string, field: KeptField): boolean {
    if (!this.#kept) {
      this.#kept = new Map();
      for (const { tools = [undefined], fields } of this.#rules.flatMap((rule) => this.#usesOf(rule)))
        for (const each of tools) this.#kept.set(each, [...new Set([...(this.#kept.get(each) ?? []), ...fields])]);
    }
    return [this.#kept.get(tool), this.#kept.get(undefined)].some((fields) => fields?.includes(field));
  }

  /** A look at the text first spares most calls the loading of the parser. */
  #usesOf({ when }: Rule): readonly CallsUse[] {
    return when?.includes("calls") ? this.#condition(when).uses : [];
  }

  /** A ban or question applies unless its condition is false. Those with none come first, as they cannot fail. */
  #applying(rules: readonly Rule[], verdict: Verdict, facts: Facts): Ruling[] {
    const own = rules.filter((rule) => rule.verdict === verdict);
    const always = own.findLast((rule) => !rule.when);
    if (always && verdict === "deny") return [{ verdict, rule: always }];
    return own.flatMap((rule): Ruling[] => {
      if (!isConditional(rule)) return [{ verdict, rule }];
      const unmet = this.#condition(rule.when).unmetBy(facts);
      if (unmet && !unmet.error) return [];
      const note = unmet
        ? `Its condition could not be evaluated, so it applies: ${unmet.part} (${unmet.error}).`
        : `It applies when ${shorten(rule.when.replace(/\s+/g, " ").trim(), 300)}.`;
      return [{ verdict, rule, note, isConditional: true }];
    });
  }

  /** Grants with the same `match` are alternatives. Each `match` that has a condition must be met, whatever else allows the tool. */
  #grants(rules: readonly Rule[], facts: Facts): { grants: Rule[]; failures: Failure[] } {
    const alternatives = new Map<string, Conditional[]>();
    for (const rule of rules)
      if (rule.verdict === "allow" && isConditional(rule)) fileUnder(alternatives, rule.match, rule);
    const grants = rules.filter(({ verdict, when }) => verdict === "allow" && !when);
    for (const choices of alternatives.values()) {
      const failures: Failure[] = [];
      const met = choices.find((rule) => {
        const unmet = this.#condition(rule.when).unmetBy(facts);
        if (unmet) failures.push({ rule, ...unmet });
        return !unmet;
      });
      if (!met) return { grants: [], failures };
      grants.push(met);
    }
    return { grants, failures: [] };
  }

  /** A ban on a bare name holds on every server. A grant holds only for what it names in full. */
  marks(tool: string): Mark[] {
    const bare = tool.slice(tool.indexOf("/") + 1);
    const bans = bare === tool ? [] : this.#naming(bare).filter((mark) => !givesRights(mark));
    return [...bans, ...this.#naming(tool)];
  }

  #rulesOn(tool: string): Rule[] {
    const marks = this.marks(tool);
    return marks.filter(({ rule, isException }) => !isException && !isExcepted(rule, marks)).map(({ rule }) => rule);
  }

  #naming(name: string): Mark[] {
    const found: Mark[] = [];
    this.#marks.forEachMatch(name, (marks) => found.push(...marks));
    return found;
  }
}

interface Failure extends Unmet {
  readonly rule: Rule;
}

function noteOn({ rule, part, error }: Failure): string {
  return `${rule.name} needs ${part}, which ${error ? `could not be evaluated (${error})` : "is false"}.`;
}

function rulingAmong(rules: readonly Rule[], otherwise: Verdict): Ruling {
  return rulingOf(
    rules.map((rule) => ({ rule, isException: false })),
    otherwise,
  );
}
