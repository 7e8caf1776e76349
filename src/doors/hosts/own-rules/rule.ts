import type { Call } from "../../../core/model/call.ts";
import type { DecidedEffect, Decision, Verdict } from "../../../core/model/decision.ts";
import { starMatcher } from "../../../core/policy/glob.ts";
import { PathSet } from "../../../core/policy/path-set.ts";

/**
 * A rule in a host's own settings. It does not match a rewritten command, and on some hosts a hook's `allow` overrides
 * it, so Ambit applies it in the host's place.
 */
export interface OwnRule {
  readonly verdict: Verdict;
  /** `unlisted` matches the commands that only the host may say yes to, and stands for all other tools too. */
  readonly about: "spawn" | "read" | "write" | "network" | "tool" | "unlisted";
  /** The rule as written, and where. */
  readonly name: string;
  matches(subject: string): boolean;
}

interface Subject {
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

/**
 * For a host that was told to refuse what is not on its list, or to leave it to an application. Ambit's yes would
 * override that. Only a lone command is looked up in the list: the host judges all else itself.
 */
export function unlistedRule(listed: readonly string[]): OwnRule {
  const isListed = (line: string): boolean =>
    listed.some((pattern) => pattern === "*" || (!/[;&|<>$`()\n]/.test(line) && matchesWildcards(pattern, line)));
  return { verdict: "ask", about: "unlisted", name: "its list", matches: (line) => !isListed(line.trim()) };
}

/** Whether Ambit may spare the host's own checks. */
export function maySpare(rules: readonly OwnRule[] | undefined, { op, target }: Call): boolean {
  return rules?.every((rule) => rule.about !== "unlisted" || (op === "shell" && !rule.matches(target))) ?? false;
}

/** `pattern` is absolute. It is worked out only if a call has such an effect. */
export function pathRule(verdict: Verdict, about: "read" | "write", pattern: () => string, name: string): OwnRule {
  let paths: PathSet | undefined;
  const matches = (path: string): boolean => {
    paths ??= new PathSet([pattern()]);
    return paths.has(path);
  };
  return { verdict, about, name, matches };
}

/** The strictest of the rules that win for a tool's name and for each effect of its call, unless all of those allow. */
export function objectingRule(
  rules: readonly OwnRule[],
  tool: string,
  call: Call,
  decision: Decision,
): OwnRule | undefined {
  const subjects = [{ about: "tool", text: tool }, ...decision.effects.flatMap(subjectsOf)];
  const names = (rule: OwnRule, { about, text }: Subject): boolean => rule.about === about && rule.matches(text);
  const winners = subjects.map((subject) => rules.find((rule) => names(rule, subject)));
  // A rule such as `curl * | sh` is about a whole line, and meets none of its commands alone.
  const line = { about: call.op === "shell" ? "spawn" : "", text: call.target.trim() };
  winners.push(...rules.filter((rule) => names(rule, line) && !subjects.some((subject) => names(rule, subject))));
  return winners.find((rule) => rule?.verdict === "deny") ?? winners.find((rule) => rule?.verdict === "ask");
}

function subjectsOf({ op, target, source }: DecidedEffect): Subject[] {
  const texts = op === "spawn" && source ? [target, source] : [target];
  return texts.map((text) => ({ about: op === "delete" ? "write" : op, text }));
}
