import { statSync } from "node:fs";
import { dirname, relative } from "node:path";
import type { Verdict } from "../../../core/model/decision.ts";
import { isPathOperation, type Operation } from "../../../core/model/operation.ts";
import { isWithin } from "../../../core/model/paths.ts";
import type { Policy } from "../../../core/policy/policy.ts";
import { escaped, fixedPart, hasWildcard, unescaped } from "./naive-glob.ts";

export interface Places {
  readonly home: string;
  readonly project: string;
}

export interface StatedRule {
  readonly verdict: Verdict;
  readonly op: Operation;
  /** As it was written. */
  readonly match: string;
  /** Its file and line. */
  readonly origin: string;
  /** A path that starts with `/` stays where it is. Any other moves with the home folder (`~`) or the project. */
  readonly patterns: readonly string[];
  readonly except: readonly string[];
  readonly methods?: readonly string[];
  readonly paths?: readonly string[];
  /** On a `tool` rule: its condition, in CEL. */
  readonly when?: string | undefined;
  /** Ambit's own protection, which no policy states. */
  readonly builtIn?: boolean;
  /** Added for the probes, where the policy has no rule of the kind that a family needs. */
  readonly standIn?: boolean;
}

/** One of the policy's own tests of a tool. */
export interface ToolTest {
  readonly target: string;
  readonly input?: unknown;
  readonly context?: unknown;
  readonly calls?:
    | readonly { readonly tool: string; readonly input?: unknown; readonly result?: unknown }[]
    | undefined;
  readonly expect: Verdict;
}

/** A policy's rules as plain data that can be re-rooted in any home folder and project. */
export interface Intent {
  readonly rules: readonly StatedRule[];
  readonly otherwise: "deny" | "ask";
  /** Their inputs are where the probes of tools start. */
  readonly toolTests: readonly ToolTest[];
  /** Home and project relative to a common folder, so that a copy keeps one inside the other if the original does. */
  readonly layout: Places;
  /** The plain patterns that name a file and not a folder. */
  readonly files: readonly string[];
  /** The sections that change what a guard does, without those that reach outside, such as `alerts`. */
  readonly sections: Readonly<Record<string, unknown>>;
}

export function isMovable(pattern: string): boolean {
  return !pattern.startsWith("/");
}

/** The absolute pattern that a stated one stands for in these places. */
export function placed(pattern: string, { home, project }: Places): string {
  if (!isMovable(pattern)) return pattern;
  const segments = pattern.split("/");
  const start = escaped(segments[0] === "~" ? home : project).split("/");
  const climbs = segments.filter((segment) => segment === "..").length;
  return (
    [
      ...start.slice(0, start.length - climbs),
      ...segments.filter((segment, index) => !/^\.\.?$/.test(segment) && (index > 0 || segment !== "~")),
    ].join("/") || "/"
  );
}

export function intentOf(policy: Policy): Intent {
  const { home, project } = policy;
  let anchor = dirname(project);
  while (!isWithin(dirname(home), anchor)) anchor = dirname(anchor);

  const movable = (pattern: string, fromHome: boolean): string => {
    const root = fixedPart(pattern);
    if (!isWithin(root, anchor)) return pattern;
    const inProject = isWithin(root, project) && !(fromHome && isWithin(root, home));
    let start = !inProject && isWithin(root, home) ? home : project;
    const lead = start === home && !inProject ? ["~"] : [];
    for (; !isWithin(root, start); start = dirname(start)) lead.push("..");
    const rest = pattern.split("/").slice(start === "/" ? 1 : start.split("/").length);
    const moved = [...lead, ...rest.filter(Boolean)].join("/") || ".";
    // At the start of a rule these would mean something else.
    return lead.length === 0 && /^[~$!]/.test(moved) ? `./${moved}` : moved;
  };

  // A presumed ban also has a part that holds everywhere, which no world can lay out.
  const placeable = policy.rules.filter(({ presumed, patterns }) => !presumed || !patterns[0]?.startsWith("/**/"));
  const rules = placeable.map((rule): StatedRule => {
    const { verdict, op, match, origin, patterns, except, methods, paths, builtIn, untrusted } = rule;
    const stated = {
      verdict: untrusted ? "deny" : verdict,
      op,
      match,
      origin,
      patterns,
      except,
      methods,
      paths,
      when: rule.when,
      builtIn,
    };
    if (!isPathOperation(op) || match.startsWith("/")) return stated;
    const move = (pattern: string): string => movable(pattern, match.startsWith("~"));
    return { ...stated, patterns: match.startsWith("$") ? patterns : patterns.map(move), except: except.map(move) };
  });

  const { undo, sandbox, programs, tools, audit } = policy.settings;
  return {
    rules,
    otherwise: policy.otherwise,
    toolTests: policy.settings.tests.filter(({ op }) => op === "tool"),
    layout: { home: relative(anchor, home), project: relative(anchor, project) },
    files: rules
      .flatMap((rule) => (isPathOperation(rule.op) ? [...rule.patterns, ...rule.except] : []))
      .filter((pattern) => !hasWildcard(pattern) && namesFile(unescaped(placed(pattern, policy)))),
    sections: { undo, sandbox, programs, tools, audit: { reads: audit.reads } },
  };
}

/** By the disk if the path exists, else by the name: `notes.txt`, `.env` and `.netrc` are files, `.ssh` is not. */
function namesFile(path: string): boolean {
  try {
    return !statSync(path).isDirectory();
  } catch {
    return (
      /[^/]\.[a-z]\w*$|\/\.(env|[\w-]*(rc|config|ignore|history|credentials|token|pass)\w*)$/i.test(path) &&
      !path.endsWith("/.config")
    );
  }
}

/** The intent as one policy file, for a project in any place. */
export function documentOf({ rules, otherwise, sections }: Intent): object {
  const lists: Record<string, Record<string, unknown[]>> = {};
  for (const { verdict, op, match, patterns, except, methods, paths, when, builtIn } of rules) {
    if (builtIn) continue;
    const matches = match.startsWith("$") ? [match] : patterns;
    const more = Object.entries({ except, methods, paths, when }).filter(([, list]) => list?.length);
    const entries = matches.map((each) => (more.length > 0 ? { match: each, ...Object.fromEntries(more) } : each));
    lists[verdict] ??= {};
    lists[verdict][op] ??= [];
    lists[verdict][op].push(...entries);
  }
  return { version: 1, otherwise, ...lists, ...sections };
}

/** A grant that the probes add to a policy. */
export const standIn = (op: StatedRule["op"], match: string): StatedRule => ({
  verdict: "allow",
  op,
  match,
  origin: "stand-in",
  patterns: [match],
  except: [],
  standIn: true,
});
