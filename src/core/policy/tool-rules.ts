import type { Verdict } from "../model/decision.ts";
import { fileUnder, memoised } from "../model/lists.ts";
import { shorten } from "../model/text.ts";
import { Condition, type Unmet } from "./conditions/condition.ts";
import { type CallsUse, Facts, type KeptField } from "./conditions/facts.ts";
import { starMatcher } from "./glob.ts";
import { givesRights, isExcepted, type Mark, marksOf, type Rule, type Ruling, rulingOf } from "./rule.ts";
import { Wildcards } from "./wildcards.ts";

const MOST_NOTED = 3;
/** An agent can make up any number of names. */
const MOST_REMEMBERED = 4096;

/** Says whether a rule with a condition applies, for tools that reason about calls which are not at hand. */
export type Outcomes = (rule: Rule) => boolean;

/** The rules on one tool. */
interface Named {
  readonly bans: readonly Rule[];
  readonly questions: readonly Rule[];
  readonly grants: readonly Rule[];
  /** The `allow` rules with a condition, by their `match`. One of each list must be met, whatever else allows the tool. */
  readonly requirements: readonly (readonly Rule[])[];
  readonly conditional: readonly Rule[];
  /** The conditions, on any tool, that read this one's inputs and results among the earlier calls. */
  readers?: Readonly<Record<KeptField, readonly Condition[]>>;
}

interface Failure {
  readonly rule: Rule;
  readonly unmet: Unmet;
}

/** The `tool` rules. Tools are called `name` or `server/name`. */
export class ToolRules {
  readonly #rules: readonly Rule[];
  readonly #marks = new Wildcards<Mark[]>(starMatcher);
  readonly #named = new Map<string, Named>();
  readonly #condition = memoised((source) => new Condition(source));

  constructor(rules: readonly Rule[]) {
    this.#rules = rules;
    for (const [pattern, mark] of marksOf(rules)) this.#marks.at(pattern, []).push(mark);
  }

  /** A ban on a bare name holds on every server. A grant holds only for what it names in full. */
  marks(tool: string): Mark[] {
    return [...this.#namingBare(tool).filter((mark) => !givesRights(mark)), ...this.#naming(tool)];
  }

  /** `unnamed` is the verdict where no rule names the tool, and `unmet` where a grant's condition does not hold. */
  judge(tool: string, facts: Facts | Outcomes | "best", unnamed: Verdict, unmet: Verdict): Ruling {
    const { bans, questions, grants, requirements, conditional } = this.#on(tool);
    if (facts instanceof Facts) for (const reader of this.#readersOf(tool, "input")) reader.requireReadableLater(facts);
    if (facts === "best" || conditional.length === 0)
      return rulingAmong([...grants, ...[...questions, ...bans].filter(({ when }) => !when)], unnamed);

    const [ban] = this.#applying(bans, facts);
    if (ban) return ban;
    const asked = this.#applying(questions, facts);
    const [met, failures]: [Rule[], Failure[]] = [[], []];
    for (const choices of requirements) failures.push(...this.#failuresAmong(choices, facts, met));
    const allowing = failures.length > 0 ? [] : grants.filter((rule) => !rule.when || met.includes(rule));
    const ruling = rulingAmong([...allowing, ...asked.map(({ rule }) => rule)], failures.length > 0 ? unmet : unnamed);
    if (ruling.verdict === "allow") return ruling;
    const notes = [asked.find(({ rule }) => rule === ruling.rule)?.note, ...failures.slice(0, MOST_NOTED).map(noteOn)];
    return {
      verdict: ruling.verdict,
      rule: ruling.rule,
      note: notes.filter(Boolean).join(" ") || undefined,
      unmet: ruling.rule ? undefined : failures[0]?.rule,
      isConditional: failures.length > 0 || asked.some(({ rule }) => rule.when),
    };
  }

  conditionsOn(tool: string): readonly Rule[] {
    return [...new Set(this.#on(tool).conditional)];
  }

  singlesOut(tool: string): boolean {
    const { bans, questions, conditional } = this.#on(tool);
    return conditional.length > 0 || [...bans, ...questions].some(({ match }) => !match.includes("*"));
  }

  /** What the conditions on a tool look at among the earlier calls. */
  usesFor(tool: string): CallsUse[] {
    return this.#on(tool).conditional.flatMap((rule) => this.#lookingBack(rule)?.uses ?? []);
  }

  needs(tool: string, field: KeptField): boolean {
    return this.#readersOf(tool, field).length > 0;
  }

  #readersOf(tool: string, field: KeptField): readonly Condition[] {
    const named = this.#on(tool);
    if (!named.readers) {
      const all = [...new Set(this.#rules.flatMap((rule) => this.#lookingBack(rule) ?? []))];
      const reading = (read: KeptField): Condition[] =>
        all.filter(({ uses }) => uses.some(({ tools, fields }) => (tools?.has(tool) ?? true) && fields.includes(read)));
      named.readers = { input: reading("input"), result: reading("result") };
    }
    return named.readers[field];
  }

  /** A look at the text first spares most calls the loading of the parser. */
  #lookingBack({ when }: Rule): Condition | undefined {
    return when?.includes("calls") ? this.#condition(when) : undefined;
  }

  #unmet(rule: Rule, facts: Facts | Outcomes): Unmet | undefined {
    const { when = "" } = rule;
    if (typeof facts !== "function") return this.#condition(when).unmetBy(facts);
    return facts(rule) ? undefined : { part: when };
  }

  /** A ban or question applies unless its condition is false. */
  #applying(rules: readonly Rule[], facts: Facts | Outcomes): (Ruling & { readonly rule: Rule })[] {
    if (rules.length === 0) return [];
    const always = rules.findLast(({ when, verdict }) => !when && verdict === "deny");
    return (always ? [always] : rules).flatMap((rule) => {
      const { verdict, when } = rule;
      if (!when) return [{ verdict, rule }];
      const unmet = this.#unmet(rule, facts);
      if (unmet && !unmet.error) return [];
      const note = unmet
        ? `Its condition could not be evaluated, so it applies: ${unmet.part} (${unmet.error}).`
        : `It applies when ${shorten(when.replace(/\s+/g, " ").trim(), 300)}.`;
      return [{ verdict, rule, note, isConditional: true } as const];
    });
  }

  /** None if one of the choices is met, which is then added to `met`. */
  #failuresAmong(choices: readonly Rule[], facts: Facts | Outcomes, met: Rule[]): Failure[] {
    const failures: Failure[] = [];
    for (const rule of choices) {
      const unmet = this.#unmet(rule, facts);
      if (!unmet) {
        met.push(rule);
        return [];
      }
      failures.push({ rule, unmet });
    }
    return failures;
  }

  #on(tool: string): Named {
    const known = this.#named.get(tool);
    if (known) return known;
    const rules = inForce(this.marks(tool));
    // A condition takes rights away, so on a bare name it too holds on every server.
    const bound = inForce([...this.#namingBare(tool), ...this.#naming(tool)]).filter(
      ({ verdict }) => verdict === "allow",
    );
    const byMatch = new Map<string, Rule[]>();
    for (const rule of new Set([...rules, ...bound]))
      if (rule.verdict === "allow" && rule.when) fileUnder(byMatch, rule.match, rule);
    const giving = (wanted: Verdict): Rule[] => rules.filter(({ verdict }) => verdict === wanted);
    const named = {
      bans: giving("deny"),
      questions: giving("ask"),
      grants: giving("allow"),
      requirements: [...byMatch.values()],
      conditional: [...rules, ...bound].filter(({ when }) => when),
    };
    if (this.#named.size >= MOST_REMEMBERED) this.#named.clear();
    this.#named.set(tool, named);
    return named;
  }

  #namingBare(tool: string): Mark[] {
    return tool.includes("/") ? this.#naming(tool.slice(tool.indexOf("/") + 1)) : [];
  }

  #naming(name: string): Mark[] {
    const found: Mark[] = [];
    this.#marks.forEachMatch(name, (marks) => found.push(...marks));
    return found;
  }
}

function inForce(marks: readonly Mark[]): Rule[] {
  return marks.filter(({ rule, isException }) => !isException && !isExcepted(rule, marks)).map(({ rule }) => rule);
}

function noteOn({ rule, unmet: { part, error } }: Failure): string {
  return `${rule.name} needs ${part}, which ${error ? `could not be evaluated (${error})` : "is false"}.`;
}

function rulingAmong(rules: readonly Rule[], otherwise: Verdict): Ruling {
  return rulingOf(
    rules.map((rule) => ({ rule, isException: false })),
    otherwise,
  );
}
