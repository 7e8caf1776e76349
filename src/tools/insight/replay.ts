import { dirname } from "node:path";
import { redact } from "../../core/audit/redact.ts";
import type { Finding } from "../../core/decide/finding.ts";
import { type DecidedEffect, isStricter, strictest, type Verdict } from "../../core/model/decision.ts";
import { isPathOperation, type Operation } from "../../core/model/operation.ts";
import { isWithin } from "../../core/model/paths.ts";
import { shorten } from "../../core/model/text.ts";
import type { Environment } from "../../core/os/places.ts";
import { isGlob, literalRoot } from "../../core/policy/glob.ts";
import type { Policy } from "../../core/policy/policy.ts";
import { portable } from "../../core/policy/portable.ts";
import type { Rule } from "../../core/policy/rule.ts";
import { commandName } from "./command-name.ts";
import { type Choose, everyCase } from "./conditions/cases.ts";
import type { PastCall } from "./history/past-call.ts";
import { PastConditions } from "./history/past-conditions.ts";
import { Redecider } from "./history/redecider.ts";
import { Tally } from "./tally.ts";

const EXAMPLES = 3;

/** Calls whose verdict changes in the same way, for the same cause. */
export interface VerdictChange {
  readonly from: Verdict;
  readonly to: Verdict;
  readonly op: DecidedEffect["op"];
  /** The folder, host, program or tool that the change is about. */
  readonly subject: string;
  /** The rule that decides now. */
  readonly rule: string;
  readonly calls: number;
  readonly examples: readonly { readonly op: Operation; readonly target: string }[];
}

export interface ReplayReport {
  readonly unchanged: number;
  readonly changed: number;
  /** The most frequent first. Past several thousand, calls are only counted. */
  readonly changes: readonly VerdictChange[];
  readonly notReplayed: readonly { readonly reason: string; readonly calls: number }[];
  /** Of the unchanged, reads of which only the folder is known. */
  readonly judgedByFolder: number;
}

type Group = Omit<VerdictChange, "calls" | "examples"> & { readonly examples: VerdictChange["examples"][number][] };

/** Collects the calls that a policy would decide differently. A call in a transcript counts as allowed if it ran. */
export class Replay {
  /** Whether any verdict can depend on a session's earlier calls. */
  readonly countsCalls: boolean;
  readonly #policy: Policy;
  readonly #redecider: Redecider;
  readonly #conditions: PastConditions;
  readonly #changes = new Tally<Group>();
  readonly #gaps = new Tally<string>();
  readonly #totals = { unchanged: 0, changed: 0, judgedByFolder: 0 };

  constructor(policy: Policy, env: Environment, sandbox?: boolean) {
    this.countsCalls = policy.rulesOf("tool").some(({ when }) => when?.includes("calls"));
    this.#policy = policy;
    this.#conditions = new PastConditions(policy);
    this.#redecider = new Redecider(policy, env, sandbox);
  }

  /** For a call that is not replayed. Conditions on later calls see it if it passed. */
  addEarlier({ recorded, passed }: PastCall): void {
    if (passed && recorded?.tool && this.countsCalls) this.#conditions.add(recorded.session, recorded.tool);
  }

  add(past: PastCall): void {
    const { call, recorded, count } = past;
    const { findings, lack } = past.gap ? {} : this.#judge(past);
    const from = recorded?.verdict ?? "allow";
    const to = verdictOf(findings);
    const gap = past.gap ?? lack ?? (findings ? this.#gapIn(past, to) : "that cannot be read now");
    // Later calls see those that would have run, and a person is taken to answer as they did.
    this.addEarlier(gap || to === "ask" ? past : { ...past, passed: to === "allow" && !recorded?.isPending });
    if (gap) this.#gaps.add(gap, gap, count);
    else if (from === to) {
      this.#totals.unchanged += count;
      if (recorded?.isReadCount) this.#totals.judgedByFolder += count;
    } else {
      this.#totals.changed += count;
      const cause = causeOf(past, findings ?? [], from, to);
      const [op, rule] = [cause?.op ?? call.op, cause?.ruling.rule?.name ?? cause?.basis ?? "otherwise"];
      const subject = cause ? this.#subjectOf(cause) : this.#shown(past);
      const group = { from, to, op, subject, rule, examples: [] };
      const examples = this.#changes.add([from, to, op, subject, rule].join("\0"), group, count)?.examples;
      if (!examples || examples.length >= EXAMPLES) return;
      const target = this.#shown(past);
      if (!examples.some((each) => each.target === target)) examples.push({ op: call.op, target });
    }
  }

  report(): ReplayReport {
    return {
      ...this.#totals,
      changes: this.#changes.ranked().map(({ value, count }) => ({ ...value, calls: count })),
      notReplayed: this.#gaps.ranked().map(({ value, count }) => ({ reason: value, calls: count })),
    };
  }

  /** A condition that the record cannot settle is tried both ways, and is a gap only if that matters. */
  #judge(past: PastCall): { readonly findings?: readonly Finding[] | undefined; readonly lack?: string | undefined } {
    const { call, recorded } = past;
    const tool = recorded?.tool ?? { name: call.target, input: { value: call.input }, context: { value: {} } };
    const session = this.countsCalls ? recorded?.session : undefined;
    let lack: string | undefined;
    const outcomeOf = (rule: Rule, choose: Choose): boolean => {
      const outcome = this.#conditions.outcomeOf(rule, session, tool);
      if (typeof outcome === "boolean") return outcome;
      lack ??= `whose condition reads ${outcome}`;
      return choose(`${rule.verdict} ${rule.when}`, [true, false]);
    };
    const cases = everyCase((choose) => this.#redecider.findings(past, (rule) => outcomeOf(rule, choose)));
    const { result: findings } = cases.next().value;
    for (const { result } of cases) if (verdictOf(result) !== verdictOf(findings)) return { lack };
    return { findings };
  }

  #gapIn({ call, recorded, passed }: PastCall, verdict: Verdict): string | undefined {
    if (!recorded) return passed ? undefined : "that a transcript shows as refused or unanswered";
    const isMapped = call.op === "tool" && Object.hasOwn(this.#policy.settings.tools, call.target);
    const { lacksAll, lacksPart } = recorded.tool?.input ?? {};
    if (isMapped && recorded.effects.length === 1 && (lacksAll || (lacksPart && verdict === "ask")))
      return "of a mapped tool, whose arguments are not on record";
    if (!recorded.isReadCount || verdict === "allow") return undefined;
    const isPartly = this.#policy.grants("read").some((rule) => patternsInside(rule.patterns, call.target).length > 0);
    return isPartly ? "counted as reads in a folder that the policy allows only in part" : undefined;
  }

  #shown({ call: { op, target } }: PastCall): string {
    return isPathOperation(op) ? portable(target, this.#policy) : shorten(redact(target), 200);
  }

  #subjectOf({ op, target, isFolder, cause }: Finding): string {
    if (isPathOperation(op)) {
      const folder = isFolder ? target : dirname(target);
      const isTop = isWithin(this.#policy.project, folder) || isWithin(this.#policy.home, folder);
      const shown = portable(isTop ? target : folder, this.#policy);
      return shown.split("/", shown.startsWith("/") || shown.startsWith("~") ? 3 : 2).join("/");
    }
    const command = cause.op === "spawn" ? cause : cause.by;
    if (op === "network" || op === "tool" || !command) return shorten(redact(target), 60);
    return commandName(command);
  }
}

function verdictOf(findings: readonly Finding[] = []): Verdict {
  return strictest(findings.map(({ ruling }) => ruling))?.verdict ?? "allow";
}

/** The patterns that can match a file right inside a folder. */
export function patternsInside(patterns: readonly string[], folder: string): string[] {
  return patterns.filter((pattern) =>
    isGlob(pattern) ? isWithin(folder, literalRoot(pattern)) : dirname(literalRoot(pattern)) === folder,
  );
}

/** The cause that stops the call now, or else the one that stopped it then. */
function causeOf(
  { recorded }: PastCall,
  findings: readonly Finding[],
  from: Verdict,
  to: Verdict,
): Finding | undefined {
  if (isStricter(to, from)) return findings.find(({ ruling }) => ruling.verdict === to);
  const then = strictest(recorded?.effects ?? []);
  return findings.find(({ op, target }) => op === then?.op && target === then.target) ?? findings[0];
}
