import type { Call } from "../../model/call.ts";
import type { Decision, Verdict } from "../../model/decision.ts";
import { starMatcher } from "../../policy/glob.ts";

/**
 * A rule in a host's own settings. A rewritten command hides from it, and on some hosts a hook's yes
 * overrides it, so Ambit applies it in the host's place.
 */
export interface OwnRule {
  readonly verdict: Verdict;
  readonly about: "spawn" | "read" | "write" | "network" | "tool";
  /** The rule as written, and where. */
  readonly name: string;
  matches(subject: string): boolean;
}

export interface Subject {
  readonly about: string;
  readonly text: string;
}

/** `*` stands for any text, and a last ` *` for nothing too. */
export function matchesWildcards(pattern: string, text: string): boolean {
  return starMatcher(pattern).test(text) || (pattern.endsWith(" *") && matchesWildcards(pattern.slice(0, -2), text));
}

export function wildcardRule(verdict: Verdict, about: OwnRule["about"], pattern: string, name: string): OwnRule {
  return { verdict, about, name, matches: (subject) => matchesWildcards(pattern, subject) };
}

/** Each thing in a call that a host's rule could name. */
export function subjectsOf(call: Call, { effects }: Decision): Subject[] {
  const subjects = effects.flatMap(({ op, target, source }) => {
    const texts = op === "spawn" && source ? [target, source] : [target];
    return texts.map((text) => ({ about: op === "delete" ? "write" : op, text }));
  });
  return call.op === "shell" ? [{ about: "spawn", text: call.target.trim() }, ...subjects] : subjects;
}

/** The strictest of the rules that win for each subject, unless all of those allow. */
export function objectingRule(rules: readonly OwnRule[], subjects: readonly Subject[]): OwnRule | undefined {
  const winners = subjects.map(({ about, text }) => rules.find((rule) => rule.about === about && rule.matches(text)));
  return winners.find((rule) => rule?.verdict === "deny") ?? winners.find((rule) => rule?.verdict === "ask");
}
