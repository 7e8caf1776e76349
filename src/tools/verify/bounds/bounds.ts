import { BlockList, isIPv4 } from "node:net";
import { basename } from "node:path";
import { strictest, type Verdict } from "../../../core/model/decision.ts";
import { isPathOperation, type Operation, type PathOperation } from "../../../core/model/operation.ts";
import { isWithin } from "../../../core/model/paths.ts";
import { type Intent, type Places, placed, type StatedRule } from "./intent.ts";
import { fixedPart, globExpression, hasWildcard, wordMatches } from "./naive-glob.ts";

/** Trusting one of these grants nothing: a redirect is the shell's own effect. */
const DOES_NOTHING = /^(echo|printf|true|pwd)( |$)/;

export interface Expectation {
  readonly verdict: Verdict;
  /** Left out where no rule names the thing. */
  readonly rule?: StatedRule | undefined;
}

/** The expected verdicts of a policy, found by trying the rules in turn. It ignores symlinks: give it real paths. */
export class Bounds {
  readonly intent: Intent;
  readonly places: Places;
  /** By operation, and for paths also by operation and fixed part, so that a large policy stays quick. */
  readonly #rooted = new Map<string, StatedRule[]>();
  readonly #expressions = new Map<readonly string[], RegExp[]>();

  constructor(intent: Intent, places: Places) {
    this.intent = intent;
    this.places = places;
    for (const rule of intent.rules) {
      const roots = isPathOperation(rule.op) ? rule.patterns.map((pattern) => fixedPart(placed(pattern, places))) : [];
      for (const key of ["", ...new Set(roots)].map((root) => rule.op + root)) {
        if (!this.#rooted.get(key)?.push(rule)) this.#rooted.set(key, [rule]);
      }
    }
  }

  /** The rules that the policy states. */
  rules(op: Operation, ...verdicts: Verdict[]): StatedRule[] {
    return (this.#rooted.get(op) ?? []).filter((rule) => verdicts.includes(rule.verdict) && !rule.builtIn);
  }

  file(op: PathOperation, path: string): Expectation {
    return this.#expectation(this.covering(op, path));
  }

  /** Whether any guard must let it pass: the policy allows it, and Ambit's own protection does not apply. */
  allowsFile(op: PathOperation, path: string): boolean {
    return this.file(op, path).verdict === "allow" && this.covering(op, path, true).length === 0;
  }

  covering(op: PathOperation, path: string, builtIn = false): StatedRule[] {
    const segments = path.split("/");
    const folders = segments.map((_, index) => segments.slice(0, index + 1).join("/") || "/");
    return [...new Set(folders.flatMap((folder) => this.#rooted.get(op + folder) ?? []))].filter(
      (rule) =>
        Boolean(rule.builtIn) === builtIn &&
        this.#matches(rule.patterns, rule.verdict !== "allow", path) &&
        !this.#matches(rule.except, rule.verdict === "allow", path) &&
        !this.#leavesOut(rule, path),
    );
  }

  /** `host` is a name or an IPv4 address, and `path` is a plain one. */
  host(host: string, port: number, method = "GET", path = "/"): Expectation {
    return this.#named(
      ["network"],
      (pattern, takesAway, rule) => isOn(host, port, pattern, takesAway) && isFor(method, path, rule),
    );
  }

  /** Whether a rule is on the host, for whichever requests. */
  namesHost(host: string, port: number): boolean {
    return this.#named(["network"], (pattern, takesAway) => isOn(host, port, pattern, takesAway)).rule !== undefined;
  }

  command(words: readonly string[]): Expectation {
    return this.#named(["spawn", "shell"], (pattern) => startsWith(words, pattern));
  }

  /** `undefined` where a condition has a say, which takes more than a name to tell. */
  tool(name: string): Expectation | undefined {
    const names = (pattern: string): boolean => wordMatches(pattern, name);
    const isConditional = this.#rooted.get("tool")?.some(({ when, patterns }) => when && patterns.some(names));
    return isConditional ? undefined : this.#named(["tool"], names);
  }

  /** A `shell` rule that may cover some part of the text. The policy does not bound such a command's effects. */
  trusting(text: string): StatedRule | undefined {
    const words = text
      .replace(/['"\\]/g, "")
      .split(/[\s;&|()<>`={},]+/)
      .filter(Boolean);
    const isAt = (pattern: string, index: number): boolean =>
      startsWith([basename(words[index] ?? ""), ...words.slice(index + 1)], pattern);
    return this.rules("shell", "allow").find((rule) =>
      rule.patterns.some((pattern) => !DOES_NOTHING.test(pattern) && words.some((_, index) => isAt(pattern, index))),
    );
  }

  /** `$TEMP` leaves out a project or home folder inside it. A world's always are, whether or not the real ones are. */
  #leavesOut({ match, patterns }: StatedRule, path: string): boolean {
    const { home, project } = this.places;
    return (
      match === "$TEMP" && [home, project].some((own) => isWithin(path, own) && this.#matches(patterns, true, own))
    );
  }

  #named(
    ops: readonly Operation[],
    matches: (pattern: string, takesAway: boolean, rule: StatedRule) => boolean,
  ): Expectation {
    return this.#expectation(
      ops
        .flatMap((op) => this.#rooted.get(op) ?? [])
        .filter((rule) => {
          const isBan = rule.verdict !== "allow";
          return (
            rule.patterns.some((each) => matches(each, isBan, rule)) &&
            !rule.except.some((each) => matches(each, !isBan, rule))
          );
        }),
    );
  }

  #expectation(rules: readonly StatedRule[]): Expectation {
    const rule = strictest(rules);
    return { verdict: rule?.verdict ?? this.intent.otherwise, rule };
  }

  #matches(patterns: readonly string[], below: boolean, path: string): boolean {
    let expressions = this.#expressions.get(patterns);
    if (!expressions) {
      expressions = patterns.map((pattern) =>
        globExpression(placed(pattern, this.places), below || !hasWildcard(pattern)),
      );
      this.#expressions.set(patterns, expressions);
    }
    return expressions.some((expression) => expression.test(path));
  }
}

export function hostAndPort(pattern: string): { host: string; port: string | undefined } {
  const [, host = pattern, port] = /^(\[.*\]|[^:]*):([\d*]+)$/.exec(pattern) ?? [];
  return { host: host.toLowerCase(), port };
}

function isOn(host: string, port: number, pattern: string, takesAway: boolean): boolean {
  const names = isLoopback(host) ? ["127.0.0.1", "localhost"] : [host];
  const stated = hostAndPort(pattern);
  const isBareEnough = port === 80 || port === 443 || takesAway;
  const onPort = stated.port ? wordMatches(stated.port, String(port)) : isBareEnough;
  return onPort && names.some((name) => wordMatches(stated.host, name) || isInRange(name, stated.host));
}

function isFor(method: string, path: string, { verdict, methods, paths }: StatedRule): boolean {
  const isBan = verdict !== "allow";
  const covers = (pattern: string): boolean => {
    const source = pattern
      .replace(/[.+^$()|[\]]/g, "\\$&")
      .replace(/\/\*\*(?=\/|$)|(?<=\/)\*(?=\/|$)|\*+/g, (stars, at: number, text: string) => {
        if (stars === "/**") return "(/.*)?";
        return text[at - 1] === "/" && (text[at + 1] ?? "/") === "/" ? "[^/]+" : "[^/]*";
      })
      .replace(/\{([^{}]*)\}/g, (_all, choices: string) => `(${choices.replaceAll(",", "|")})`);
    return new RegExp(isBan ? `^${source.replace(/\/$/, "")}(/.*)?$` : `^${source}$`, isBan ? "i" : "").test(path);
  };
  return (methods?.includes(method) ?? true) && (paths?.some(covers) ?? true);
}

function startsWith(words: readonly string[], pattern: string): boolean {
  return pattern
    .trim()
    .split(/\s+/)
    .every((part, index) => wordMatches(part, words[index] ?? ""));
}

export function isLoopback(host: string): boolean {
  return host === "localhost" || host === "127.0.0.1";
}

function isInRange(address: string, range: string): boolean {
  const [start = "", bits] = range.split("/");
  if (bits === undefined || !isIPv4(start) || !isIPv4(address)) return false;
  const list = new BlockList();
  list.addSubnet(start, Number(bits));
  return list.check(address);
}
