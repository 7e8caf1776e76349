import { redact } from "../../../core/audit/redact.ts";
import type { Finding } from "../../../core/decide/finding.ts";
import { isPathOperation, PATH_OPERATIONS } from "../../../core/model/operation.ts";
import { isWithin } from "../../../core/model/paths.ts";
import { shorten } from "../../../core/model/text.ts";
import { REGISTRIES, TEMP } from "../../../core/policy/placeholders.ts";
import type { Policy } from "../../../core/policy/policy.ts";
import { portable } from "../../../core/policy/portable.ts";
import type { Rule } from "../../../core/policy/rule.ts";
import { commandName } from "../command-name.ts";
import type { PastCall } from "../history/past-call.ts";
import { patternsInside } from "../replay.ts";
import { Tally } from "../tally.ts";
import { Grants, type ProposedRule } from "./grants.ts";

/** Something that passed, and that the proposal does not allow. */
export interface LeftOut {
  readonly op: string;
  readonly target: string;
  readonly reason: string;
  readonly calls: number;
}

const FOR_CONDITION = "kept, since its condition also holds where the tool needs no rule";
const FOR_CODE = "for code that ran, whose use of it is not on record";

/** Derives proposed rules from past calls, given how the policy in force decides them. */
export class Learner {
  readonly #base: Policy;
  readonly #secrets: Policy;
  readonly #grants: Grants;
  readonly #questions: Grants | undefined;
  readonly #leftOut = new Tally<Omit<LeftOut, "calls">>();
  readonly #used = new Set<string>();
  readonly #countedRules = new Map<string, Rule | undefined>();
  readonly #ranCode = { recorded: false, transcribed: false };

  /** `secrets` holds the bans that every proposal has. Unless it `widens`, what `base` asks about stays a question. */
  constructor(base: Policy, secrets: Policy, widens: boolean) {
    this.#questions = widens ? undefined : new Grants(base);
    this.#secrets = secrets;
    this.#base = base;
    this.#grants = new Grants(base);
  }

  add(past: PastCall, findings: readonly Finding[]): void {
    const { recorded, passed, count } = past;
    if (!passed) {
      const isCause = ({ op, target }: Finding): boolean =>
        recorded?.effects.some((each) => each.op === op && each.target === target && each.rule === "otherwise") ??
        false;
      for (const finding of findings.filter(isCause)) this.#grants.refuse(finding);
      return;
    }
    // The policy in force would have refused it, so no part of it is learned.
    if (!recorded && findings.some(({ ruling }) => ruling.verdict === "deny")) return;
    if (recorded?.isReadCount && this.#addCounted(past)) return;
    for (const finding of findings) {
      const reason = this.#learn(finding, past);
      if (reason) this.#leaveOut(finding, reason, count);
    }
  }

  /** Call once, after the last `add`. */
  conclude(): { grants: ProposedRule[]; questions: ProposedRule[]; leftOut: LeftOut[]; isUsed(rule: Rule): boolean } {
    for (const rule of this.#neededByCode()) {
      if (this.#grants.keep(rule, 0, FOR_CODE) === undefined) this.#use(rule);
    }
    for (const rule of this.#base.grants("tool").filter(({ when }) => when)) {
      this.#grants.keepConditional(rule, 0, FOR_CONDITION);
      this.#use(rule);
    }
    return {
      questions: this.#questions?.all() ?? [],
      grants: this.#grants.all(),
      leftOut: this.#leftOut.ranked().map(({ value, count }) => ({ ...value, calls: count })),
      isUsed: ({ op, match }) => this.#used.has(`${op} ${match}`),
    };
  }

  #learn(finding: Finding, { recorded, count }: PastCall): string | undefined {
    const { op, target, basis } = finding;
    const { verdict, rule } = finding.ruling;
    if (rule && verdict !== "allow") return `${rule.name} is kept`;
    if (rule) this.#use(rule);
    const ban = isPathOperation(op) ? this.#secrets.path(op, target, finding.isFolder).rule : undefined;
    if (ban) return `${ban.name} bans it`;
    if (op === "unknown") {
      if (rule) return undefined;
      this.#ranCode[recorded ? "recorded" : "transcribed"] = true;
      return verdict === "ask" ? "it cannot be read, so it stays a question where no sandbox holds it" : undefined;
    }
    const needsNoRule = op !== "spawn" && verdict === "allow" && (rule ? rule.op === "shell" : basis !== undefined);
    if (needsNoRule) return undefined;
    const isOutside = isPathOperation(op) && !isWithin(target, this.#base.project);
    if (!recorded && !rule && isOutside) return "it lies outside the project, and no person is known to have agreed";
    if (verdict === "allow" || !this.#questions) return this.#grants.add(finding, count);
    if (verdict === "deny") return "the policy in force does not allow it";
    return this.#questions.add(finding, count) ?? "it needed a yes, so it stays a question. `--approved` allows it";
  }

  /** Reads are counted by folder. If their rule allowed only some files there, that rule is all that is known. */
  #addCounted({ call: { target: folder }, recorded, count }: PastCall): boolean {
    const rule = this.#ruleNamed(recorded?.effects[0]?.rule ?? "");
    if (!rule) return false;
    if (rule.patterns.some((pattern) => isWithin(folder, pattern.replace(/\/\*\*$/, "")))) return false;
    const inside = patternsInside(rule.patterns, folder);
    if (inside.length === 0) return false;
    this.#use(rule);
    return this.#grants.keep(rule, count, undefined, inside) === undefined;
  }

  #ruleNamed(name: string): Rule | undefined {
    if (!this.#countedRules.has(name)) {
      const [, match] = /^allow\.read (.+) \(/s.exec(name) ?? [];
      const source = { document: { allow: { read: match } }, label: "recorded", folder: this.#base.project };
      const inForce = this.#base.grants("read").find((rule) => rule.match === match);
      this.#countedRules.set(name, inForce ?? this.#base.replacedBy(source).grants("read")[0]);
    }
    return this.#countedRules.get(name);
  }

  /** The trail records confined code's writes and connections, but not its reads. A transcript records none of them. */
  #neededByCode(): Rule[] {
    const { recorded, transcribed } = this.#ranCode;
    const files = PATH_OPERATIONS.flatMap((op) => this.#base.grants(op));
    if (transcribed) return [...files, ...this.#base.grants("network").filter(({ match }) => match === REGISTRIES)];
    return recorded ? files.filter(({ op, match }) => op === "read" || match === TEMP) : [];
  }

  #use({ op, match }: Rule): void {
    this.#used.add(`${op} ${match}`);
  }

  #leaveOut({ op, target, cause }: Finding, reason: string, count: number): void {
    const command = cause.op === "spawn" ? cause : op === "unknown" ? cause.by : undefined;
    const shown = command ? commandName(command) : portable(shorten(redact(target), 200), this.#base);
    const entry = { op: command ? "spawn" : op, target: shown, reason };
    // A command and its unreadable effect are one call.
    if (op !== "unknown" || !reason.endsWith("is kept")) this.#leftOut.add(`${entry.op} ${shown}`, entry, count);
  }
}
