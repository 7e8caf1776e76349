import { basename } from "node:path";
import { machineFor } from "../../../core/config/machine.ts";
import { exemptLine } from "../../../core/decide/exempting.ts";
import { LimitError } from "../../../core/model/errors.ts";
import { isPathOperation, OPERATIONS, type Operation } from "../../../core/model/operation.ts";
import { reachableTarget } from "../../../core/os/entries.ts";
import type { Environment } from "../../../core/os/places.ts";
import type { Exemption } from "../../../core/policy/compile.ts";
import { isGlob, unescapeGlob } from "../../../core/policy/glob.ts";
import type { Policy } from "../../../core/policy/policy.ts";
import type { Rule } from "../../../core/policy/rule.ts";
import type { RuleSet } from "../../../core/policy/rule-set.ts";
import { idleByCondition } from "./idle-conditions.ts";
import { NearTwins } from "./near-twins.ts";
import { exampleOf, ruleSetOf, type Sample, samplesOf } from "./samples.ts";

/**
 * Sentences about the rules in a person's own files that can never apply. `effort` bounds both the rules that are
 * looked at and the folders that are listed.
 */
export function idleRules(policy: Policy, env: Environment, effort: number): string[] {
  const { ignoresCase } = machineFor(policy.project, env);
  const overlaps = new Overlaps(policy, ignoresCase);
  const twins = new NearTwins(policy, env, ignoresCase, effort);
  const own = OPERATIONS.flatMap((op) => policy.rulesOf(op))
    .filter(({ builtIn, origin }) => !builtIn && !origin.startsWith("preset "))
    .slice(0, effort);
  const warnings = [
    ...own.map(
      (rule) =>
        (rule.verdict === "allow" ? overlaps.ofGrant(rule) : twins.ofBan(rule)) ?? idleByCondition(rule, policy),
    ),
    ...policy.exemptions.slice(0, effort).map((exemption) => overlaps.ofExemption(exemption)),
  ];
  return [...new Set(warnings.filter((warning) => warning !== undefined))];
}

/** Compares a grant or an exemption with the bans. */
class Overlaps {
  readonly #policy: Policy;
  readonly #ignoresCase: boolean;
  readonly #bans: RuleSet;

  constructor(policy: Policy, ignoresCase: boolean) {
    this.#policy = policy;
    this.#ignoresCase = ignoresCase;
    // A question that is built in or untrusted only pauses what a grant allows, so that grant still counts.
    const bans = OPERATIONS.flatMap((op) => policy.rulesOf(op)).filter(
      ({ verdict, builtIn, untrusted, when }) =>
        !when && (verdict === "deny" || (verdict === "ask" && !builtIn && !untrusted)),
    );
    this.#bans = ruleSetOf(bans, ignoresCase);
  }

  ofGrant(grant: Rule): string | undefined {
    const ban = this.#banOnAllOf(grant);
    if (!ban) return undefined;
    let remedy = "Remove one of them, or give the stricter one an `except`.";
    if (ban.builtIn) remedy = "No policy can lift that.";
    else if (ban.extendedBy) remedy = `To lift that, add ${exemptLine(ban, grant.match, this.#policy)}.`;
    return `${grant.name} can never apply: ${ban.name} covers all of it. ${remedy}`;
  }

  ofExemption({ op, match, patterns, origin, name }: Exemption): string | undefined {
    // What a placeholder such as $WIPES stands for cannot be sampled.
    const isUnsampled = (ban: Rule): boolean =>
      ban.exempt !== undefined &&
      [match, ban.match].some((text) => text.startsWith("$") && ["spawn", "shell"].includes(op));
    const grant: Rule = { verdict: "allow", op, match, patterns, except: [], origin, name };
    const lifts = (ban: Rule): boolean => {
      if (!ban.exempt?.some((pattern) => patterns.includes(pattern))) return false;
      return this.#finds(grant, { ...ban, except: ban.except.slice(0, -ban.exempt.length) }, true);
    };
    // A ban that it cannot reach makes it idle even where it lifts another.
    const ban = this.#banOnAllOf(grant);
    if (ban) return `${name} lifts nothing: ${ban.name} still covers all of it. ${this.#outOfReach(ban, op, match)}`;
    if (this.#policy.rulesOf(op).some((each) => isUnsampled(each) || lifts(each))) return undefined;
    return `${name} lifts nothing: no ${op} rule under deny or ask in the files that it extends covers it.`;
  }

  #outOfReach(ban: Rule, op: Operation, match: string): string {
    if (ban.builtIn) return "No policy can lift that.";
    if (ban.op !== op) return `That is a ${ban.op} rule, so name it under exempt.${ban.op}.`;
    return ban.extendedBy
      ? `An exemption reaches only the files that its own extends: add ${exemptLine(ban, match, this.#policy)}.`
      : "An exemption reaches only the files that its own extends: give that rule an `except`.";
  }

  /** If each pattern of a grant lies wholly under some ban, the first of those. */
  #banOnAllOf(grant: Rule): Rule | undefined {
    const found: Rule[] = [];
    for (const pattern of grant.patterns) {
      const example = exampleOf(grant.op, pattern);
      let bans = this.#bans;
      let ban = example.judge(bans).rule;
      while (ban && this.#finds({ ...grant, patterns: [pattern] }, ban, false)) {
        bans = ruleSetOf(
          OPERATIONS.flatMap((op) => bans.rules(op)).filter((other) => other !== ban),
          this.#ignoresCase,
        );
        ban = example.judge(bans).rule;
      }
      if (!ban) return undefined;
      found.push(ban);
    }
    return found[0];
  }

  /** Whether the grant names something that the ban covers, or that it does not. In doubt it does, so nobody is warned. */
  #finds(grant: Rule, ban: Rule, isBanned: boolean): boolean {
    const { op, patterns } = grant;
    const [granting, banning] = [grant, ban].map((rule) => ruleSetOf([rule], this.#ignoresCase)) as [RuleSet, RuleSet];
    const isFound = (sample: Sample): boolean =>
      sample.judge(granting).rule !== undefined && Boolean(sample.judge(banning).rule) === isBanned;
    if (patterns.some((pattern) => isFound(exampleOf(op, pattern)))) return true;
    // Nothing lies below a file.
    const open = patterns.filter((pattern) => !isPathOperation(op) || !namesFile(pattern, ban));
    try {
      for (const pattern of open) {
        for (const sample of samplesOf(op, [{ ...grant, patterns: [pattern] }, ban], this.#ignoresCase))
          if (isFound(sample)) return true;
      }
      return false;
    } catch (error) {
      if (error instanceof LimitError) return true;
      throw error;
    }
  }
}

/** By the disk if the path exists. Otherwise by a dot in its name, unless the ban names something below it. */
function namesFile(pattern: string, ban: Rule): boolean {
  if (isGlob(pattern)) return false;
  const stats = reachableTarget(unescapeGlob(pattern));
  if (stats) return !stats.isDirectory();
  return (
    basename(pattern).includes(".") &&
    ![...ban.patterns, ...ban.except].some((other) => other.startsWith(`${pattern}/`))
  );
}
