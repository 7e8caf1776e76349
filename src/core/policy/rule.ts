import { isStricter, type Verdict } from "../model/decision.ts";
import type { Operation } from "../model/operation.ts";

export interface Rule {
  readonly verdict: Verdict;
  readonly op: Operation;
  /** As it was written. */
  readonly match: string;
  /** With placeholders expanded. For paths: absolute, with braces expanded and real roots. */
  readonly patterns: readonly string[];
  readonly except: readonly string[];
  /** Those of `except` that come from the `exempt` of a file that extends the rule's own. */
  readonly exempt?: readonly string[];
  /** On a ban or question: the policy in which an `exempt` would lift it. */
  readonly extendedBy?: string;
  /** The preset that states it, which may not be the one that `origin` cites. */
  readonly preset?: string;
  /** On a `network` rule: it holds only for HTTP requests with one of these methods, and one of these paths. */
  readonly methods?: readonly string[];
  readonly paths?: readonly string[];
  /** On a `tool` rule: its condition, in CEL. */
  readonly when?: string | undefined;
  readonly reason?: string;
  /** The file and line, such as `ambit.yaml:7`. */
  readonly origin: string;
  /** As decisions and records show it. */
  readonly name: string;
  /** One of the rules that keep an agent from moving its own bounds. */
  readonly builtIn?: true;
  /** From a file that is not trusted. */
  readonly untrusted?: true;
  /** From `unless: harmless`: it goes by a name that secrets usually have, and yields where a file holds none. */
  readonly presumed?: true;
  /** Matches a file or symlink with this name, and not a folder. */
  readonly filesOnly?: true;
  /** It holds for each path below folders of this name too, but they are too large to be searched for its sake. */
  readonly unsoughtIn?: string;
}

/** A verdict with the rule that gave it. Without a rule, it is the policy's `otherwise`. */
export interface Ruling {
  readonly verdict: Verdict;
  readonly rule?: Rule;
  /** More on the cause, where the rule does not say enough. */
  readonly note?: string;
  /** It is on the method and path of a request, and not on its whole host. */
  readonly isOnRequest?: true;
  /** Another call of the same tool could get another verdict. */
  readonly isConditional?: boolean;
  /** The grant whose condition the call did not meet. */
  readonly unmet?: Rule;
}

/** One pattern of a rule, as stored in an index. An exception cancels the rule for the paths that it covers. */
export interface Mark {
  readonly rule: Rule;
  readonly isException: boolean;
}

export function* marksOf(rules: readonly Rule[]): Generator<[pattern: string, mark: Mark]> {
  for (const rule of rules) {
    for (const pattern of rule.patterns) yield [pattern, { rule, isException: false }];
    for (const pattern of rule.except) yield [pattern, { rule, isException: true }];
  }
}

/** Marks that give rights are read narrowly, and marks that take them away are read widely. */
export function givesRights({ rule, isException }: Mark): boolean {
  return (rule.verdict === "allow") !== isException;
}

export function isExcepted(rule: Rule, marks: readonly Mark[]): boolean {
  return rule.except.length > 0 && marks.some((mark) => mark.isException && mark.rule === rule);
}

/** An `ask` rule that the user did not write can pause an allowed call, but never softens a refusal. */
function onlyHolds(rule: Rule): boolean {
  return rule.verdict === "ask" && (rule.untrusted === true || rule.builtIn === true);
}

/** `deny` beats `ask`, which beats `allow`. Among equals the last is named, which is the nearest. */
export function rulingOf(marks: readonly Mark[], otherwise: Verdict): Ruling {
  let winner: Rule | undefined;
  let holding: Rule | undefined;
  for (const { rule, isException } of marks) {
    if (isException || isExcepted(rule, marks)) continue;
    if (onlyHolds(rule)) holding = rule;
    else if (!winner || !isStricter(winner.verdict, rule.verdict)) winner = rule;
  }
  const verdict = winner?.verdict ?? otherwise;
  return holding && verdict === "allow" ? { verdict: "ask", rule: holding } : { verdict, rule: winner };
}

/** The first, unless the second is stricter. A question from a condition is, since no lasting yes covers it. */
export function stricterOf(first: Ruling, second: Ruling): Ruling {
  const asksEachTime = first.verdict === "ask" && second.verdict === "ask" && second.isConditional;
  return isStricter(second.verdict, first.verdict) || (asksEachTime && !first.isConditional) ? second : first;
}
