import { PathRules } from "./path-rules.ts";
import { givesRights, type Rule } from "./rule.ts";

/** Starts a `network` rule or target that names a Unix socket by its path. */
export const UNIX = "unix:";

/** `unix:5432` is still a host and a port. */
export function socketPathIn(text: string): string | undefined {
  return /^unix:[/~.]/.test(text) ? text.slice(UNIX.length) : undefined;
}

/** The `network` rules on sockets, as rules on their paths. A ban of every host bans them too, and no grant of one opens them. */
export function socketRules(rules: readonly Rule[], ignoreCase: boolean): PathRules {
  const pathsOf = (rule: Rule, isException: boolean): string[] =>
    (isException ? rule.except : rule.patterns).flatMap(
      (text) => socketPathIn(text) ?? (/^\*(:\*)?$/.test(text) && !givesRights({ rule, isException }) ? "/" : []),
    );
  // Nobody reads the requests on a socket, so a grant of only some of them cannot be kept to.
  const whole = rules.filter((rule) => rule.verdict !== "allow" || !("methods" in rule || "paths" in rule));
  return new PathRules(
    whole.map((rule) => ({ ...rule, patterns: pathsOf(rule, false), except: pathsOf(rule, true) })),
    ignoreCase,
  );
}
