import * as v from "valibot";
import { REDACTED } from "../../../core/audit/redact.ts";
import type { Finding } from "../../../core/decide/finding.ts";
import type { Verdict } from "../../../core/model/decision.ts";
import type { SpawnEffect } from "../../../core/model/effect.ts";
import { isPathOperation, OPERATIONS, type Operation, type PathOperation } from "../../../core/model/operation.ts";
import { isWithin } from "../../../core/model/paths.ts";
import { matchesCommand, splitWords } from "../../../core/policy/command-rules.ts";
import { boundsSchema } from "../../../core/policy/document.ts";
import { escapeGlob, isGlob, literalRoot } from "../../../core/policy/glob.ts";
import { PathSet } from "../../../core/policy/path-set.ts";
import type { Policy } from "../../../core/policy/policy.ts";
import { portable } from "../../../core/policy/portable.ts";
import { boundsRequests, boundsText } from "../../../core/policy/request-rules.ts";
import type { Rule } from "../../../core/policy/rule.ts";
import { commandName, trustedName } from "../command-name.ts";
import { Tally } from "../tally.ts";
import { Folders, isTooWide } from "./folders.ts";
import { groupedPrograms } from "./programs.ts";

/** A rule to propose. */
export interface ProposedRule {
  readonly op: Operation;
  readonly match: string;
  readonly except: readonly string[];
  readonly methods?: readonly string[] | undefined;
  readonly paths?: readonly string[] | undefined;
  readonly when?: string | undefined;
  /** 0 for a rule that is proposed without a use of its own. */
  readonly uses: number;
  /** Where the rule is not plain from its uses. */
  readonly why?: string;
}

export type Draft = Omit<ProposedRule, "uses">;

const TOO_WIDE = "a rule for it would be too wide";
const SECRET_NAME = "its name holds a secret";
const UNWRITABLE = "no rule can hold its name";
const TOO_MANY = "there are too many to name";

/** Turns calls that passed into `allow` rules. */
export class Grants {
  readonly #base: Policy;
  readonly #named = new Tally<Draft>();
  readonly #folders = new Map<PathOperation, Folders>();
  readonly #globs = new Map<Rule, (readonly [string, PathSet])[]>();

  constructor(base: Policy) {
    this.#base = base;
  }

  /** Gives the reason if no rule can be proposed for it. */
  add(finding: Finding, count: number): string | undefined {
    const { op, target, ruling, cause, isFolder } = finding;
    const rule = ruling.rule?.op === op || op === "spawn" ? ruling.rule : undefined;
    if (cause.op === "spawn") return this.#addCommand(cause, count);
    if (target.includes(REDACTED)) return SECRET_NAME;
    if (finding.request) return TOO_WIDE;
    if (rule && boundsRequests(rule)) {
      const { match, except, methods, paths } = rule;
      return this.#name({ op: rule.op, match, except, methods, paths }, count);
    }
    if (rule?.when) return this.keepConditional(rule, count);
    if (finding.basis === "proxy") return undefined;
    if (rule?.match.startsWith("$")) return this.keep(rule, count);
    if (isPathOperation(op)) return this.#addPath(op, target, isFolder === true, rule, count);
    if (op !== "network" && op !== "tool") return undefined;
    const match = op === "network" ? this.#hostRule(target, ruling.verdict) : target;
    return match.includes("*") ? TOO_WIDE : this.#name({ op, match, except: [] }, count);
  }

  refuse({ op, target }: Finding): void {
    if (isPathOperation(op)) this.#foldersOf(op).refuse(target);
  }

  /** Proposes a path or network rule of the policy in force as it is, or only some of its patterns. */
  keep(rule: Rule, count: number, why?: string, patterns = rule.patterns): string | undefined {
    const { op, match } = rule;
    if (match.startsWith("$")) return this.#name({ op, match, except: [], why }, count);
    const isNarrow = (pattern: string): boolean => !isTooWide(literalRoot(pattern), this.#base);
    const except = rule.except.map((pattern) => portable(pattern, this.#base));
    const isAsWritten = patterns === rule.patterns && patterns.every(isNarrow) && isFromProject(rule);
    const texts = isAsWritten ? [match] : patterns.filter(isNarrow).map((pattern) => portable(pattern, this.#base));
    for (const text of texts) this.#name({ op, match: text, except, why }, count);
    return texts.length > 0 ? undefined : TOO_WIDE;
  }

  keepConditional({ op, match, except, when }: Rule, count: number, why?: string): string | undefined {
    return this.#name({ op, match, except, when, why }, count);
  }

  all(): ProposedRule[] {
    const named = this.#named.ranked().map(({ value, count }) => ({ ...value, uses: count }));
    const paths = [...this.#folders].flatMap(([op, folders]) =>
      [...folders.merged()].map(([path, uses]) => {
        const match = portable(escapeGlob(path), {
          project: escapeGlob(this.#base.project),
          home: escapeGlob(this.#base.home),
        });
        return { op, match, except: this.#exceptionsIn(op, path), uses };
      }),
    );
    const isNew = (path: ProposedRule): boolean =>
      !named.some(({ op, match }) => op === path.op && match === path.match);
    const others = [...named.filter(({ op }) => op !== "spawn"), ...paths.filter(isNew)];
    const programs = groupedPrograms(
      named.filter(({ op }) => op === "spawn"),
      this.#base,
    );
    return [...others, ...programs].sort(
      (a, b) => OPERATIONS.indexOf(a.op) - OPERATIONS.indexOf(b.op) || (a.match < b.match ? -1 : 1),
    );
  }

  /** A bare host stands for both of the web's ports. */
  #hostRule(endpoint: string, verdict: Verdict): string {
    const host = endpoint.replace(/:(?:80|443)$/, "");
    const isAlike = (port: number): boolean => this.#base.network(`${host}:${port}`).verdict === verdict;
    return host !== endpoint && [80, 443].every(isAlike) ? host : endpoint;
  }

  #name(draft: Draft, count: number): string | undefined {
    const { op, match } = draft;
    const key = `${op} ${match} ${boundsText(draft)} ${draft.when}`;
    if (!this.#named.has(key) && !isWritable(op, match)) return UNWRITABLE;
    return this.#named.add(key, draft, count) ? undefined : TOO_MANY;
  }

  #addPath(
    op: PathOperation,
    path: string,
    isFolder: boolean,
    rule: Rule | undefined,
    count: number,
  ): string | undefined {
    // A glob in the project, such as `**/*.log`, says more than a list of the files that it matched.
    const glob = rule && this.#globsOf(rule).find(([, covered]) => covered.has(path))?.[0];
    if (rule && glob) return this.keep(rule, count, undefined, [glob]);
    const isWholeProject = op === "delete" && path === this.#base.project;
    if (isWholeProject || isTooWide(path, this.#base)) return TOO_WIDE;
    if (/[\\{\0]/.test(path) && !isWritable(op, escapeGlob(path))) return UNWRITABLE;
    return this.#foldersOf(op).add(path, isFolder, count) ? undefined : TOO_MANY;
  }

  #addCommand(command: SpawnEffect, count: number): string | undefined {
    const { argv, meaning } = command;
    const trust = this.#base.command("shell", argv, meaning).rule;
    const rule = trust ?? this.#base.command("spawn", argv, meaning).rule;
    const name = trust ? trustedName(command) : commandName(command);
    const isAsNarrow =
      rule && !rule.match.startsWith("*") && splitWords(rule.match).length >= splitWords(name ?? "").length;
    const match = isAsNarrow ? rule.match : name;
    if (argv[0] === undefined || match === undefined || (!isAsNarrow && match.includes("*"))) return TOO_WIDE;
    if (match.includes(REDACTED)) return SECRET_NAME;
    const except = (rule?.except ?? []).filter((text) => matchesCommand(splitWords(text)[0] ?? "", argv));
    return this.#name({ op: trust ? "shell" : "spawn", match, except }, count);
  }

  #globsOf(rule: Rule): (readonly [string, PathSet])[] {
    const isInProject = (pattern: string): boolean =>
      isGlob(pattern.replace(/\/\*\*$/, "")) && isWithin(literalRoot(pattern), this.#base.project);
    const globs =
      this.#globs.get(rule) ?? rule.patterns.filter(isInProject).map((each) => [each, new PathSet([each])] as const);
    this.#globs.set(rule, globs);
    return globs;
  }

  #foldersOf(op: PathOperation): Folders {
    const isGranted = (folder: string): boolean => this.#base.path(op, folder, true).verdict === "allow";
    const folders = this.#folders.get(op) ?? new Folders(this.#base, isGranted);
    this.#folders.set(op, folders);
    return folders;
  }

  /** The exceptions of the rule that granted a folder are kept. */
  #exceptionsIn(op: PathOperation, folder: string): string[] {
    const touches = (pattern: string): boolean =>
      isWithin(literalRoot(pattern), folder) || (isGlob(pattern) && isWithin(folder, literalRoot(pattern)));
    const { verdict, rule } = this.#base.path(op, folder, true);
    const except = verdict === "allow" ? (rule?.except ?? []) : [];
    return except.filter(touches).map((pattern) => portable(pattern, this.#base));
  }
}

/** Whether a rule's relative paths start from the project, as those of a preset or of a file at its top do. */
export function isFromProject({ origin }: Rule): boolean {
  return !origin.includes("/") || origin.includes("/ambit/projects/");
}

function isWritable(op: Operation, match: string): boolean {
  return v.is(boundsSchema, { allow: { [op]: match } });
}
