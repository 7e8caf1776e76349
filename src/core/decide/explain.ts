import { redact } from "../audit/redact.ts";
import type { Call } from "../model/call.ts";
import { type DecidedEffect, type Decision, isStricter, strictest } from "../model/decision.ts";
import { effectFacts, effectLine, effectText } from "../model/effect-text.ts";
import { isPathOperation, type Operation } from "../model/operation.ts";
import { listed, printable, shorten } from "../model/text.ts";
import type { Environment } from "../os/places.ts";
import type { Policy } from "../policy/policy.ts";
import { Consequences } from "./consequences.ts";
import { exemptRemedy, isNotToBeOpened } from "./exempting.ts";
import type { Finding } from "./finding.ts";

const MOST_NAMED = 6;
const SHOWN_LENGTH = 300;

const ALLOWED: Readonly<Record<Operation, readonly [some: string, none: string]>> = {
  read: ["Reading is allowed in", "reading"],
  write: ["Writing is allowed in", "writing"],
  delete: ["Deleting is allowed in", "deleting"],
  network: ["Connections are allowed to", "connections"],
  spawn: ["The programs allowed are", "programs"],
  shell: ["The commands trusted are", "commands"],
  tool: ["The tools allowed are", "tools"],
};

const VERBS: Readonly<Record<string, string>> = {
  network: "reach",
  spawn: "run",
  shell: "run",
  unknown: "run",
  tool: "call",
};

const IN_WORDS: Readonly<Record<string, string>> = {
  ".": "the project",
  $TEMP: "the temp folder",
  $GIT: "its repository",
  $TOOLCHAINS: "toolchains",
  $CREATED: "files that this session made",
  $IGNORED: "files that git ignores",
  $STATUS: "status commands",
  $REGISTRIES: "package registries",
};

function whatIsAllowed(op: Operation, policy: Policy): string {
  // The nearest file's rules come last, and say the most about this project.
  const kinds: Operation[] = op === "spawn" ? ["shell", op] : [op];
  const rules = kinds.flatMap((kind) => policy.grants(kind).slice(-MOST_NAMED * 8));
  const [some, none] = ALLOWED[op];
  if (rules.length === 0) return `The policy allows no ${none}: a person can add a rule under allow.${op}.`;
  const names = [...new Set(rules.map(({ match, reason }) => reason ?? IN_WORDS[match] ?? shorten(match, 40)))];
  const origin = rules.at(-1)?.origin.replace(/^(preset .*):\d+$/, "$1");
  return `${some} ${listed(names.length > MOST_NAMED ? [...names.slice(-MOST_NAMED), "more"] : names)} (${origin}).`;
}

function sentence(text: string | undefined): string {
  return !text || /[.!?]$/.test(text) ? (text ?? "") : `${text}.`;
}

function isMissedAsFolder({ op, target, isFolder }: Finding, policy: Policy): boolean {
  return isFolder === true && isPathOperation(op) && policy.path(op, target, false).verdict === "allow";
}

function reasonFor(finding: Finding, policy: Policy): string {
  const { op, basis } = finding;
  const { verdict, rule, note, unmet } = finding.ruling;
  const parts: (string | undefined)[] = [note, sentence(unmet?.reason)];
  const spare = "spare" in finding.cause ? finding.cause.spare : undefined;
  // The rule's own advice would have a person delete or commit a file that the command only met by the way.
  if (rule && verdict === "deny" && spare) return `Refused by ${rule.name}. ${spare}`;
  if (rule) {
    parts.unshift(
      verdict === "deny" ? `Refused by ${rule.name}.` : `It needs a person's yes, by ${rule.name}.`,
      sentence(rule.reason),
    );
    if (verdict === "deny" && !rule.builtIn && !note)
      parts.push(
        isNotToBeOpened(finding, policy)
          ? "Work without it."
          : `Work without it, or ask the user to ${exemptRemedy(finding, policy) ?? "change that rule"}.`,
      );
  } else if (!basis && op !== "unknown") {
    parts.unshift(
      "No rule allows it.",
      isMissedAsFolder(finding, policy) ? "It is a folder, and a glob allows only files." : undefined,
    );
    parts.push(...(policy.notices.length > 0 ? policy.notices : [whatIsAllowed(op, policy)]));
  }
  return parts.filter(Boolean).join(" ");
}

/** The strictest finding on each target, in the order first met. */
function distinct(findings: readonly Finding[]): readonly Finding[] {
  if (findings.length < 2) return findings;
  const byTarget = new Map<string, Finding>();
  for (const finding of findings) {
    const key = finding.op + finding.target + (finding.request ?? "");
    const known = byTarget.get(key);
    if (!known || isStricter(finding.ruling.verdict, known.ruling.verdict)) byTarget.set(key, finding);
  }
  return [...byTarget.values()];
}

/** An agent reads these sentences too, and a command may hold the value of a variable. A path is never altered. */
function withoutSecrets(effect: DecidedEffect): DecidedEffect {
  const target = effect.target.startsWith("/") ? effect.target : redact(effect.target);
  const source = effect.source && redact(effect.source);
  return target === effect.target && source === effect.source ? effect : { ...effect, target, source };
}

function summary(worst: DecidedEffect, effects: readonly DecidedEffect[]): string {
  const { op, target, stake } = effectFacts(withoutSecrets(worst));
  const what = effectLine({ op: VERBS[op] ?? op, target: printable(shorten(target, SHOWN_LENGTH)), stake, source: "" });
  const others = effects.filter(({ verdict }) => verdict === worst.verdict).length - 1;
  const lead = worst.verdict === "deny" ? "Cannot" : "Approval is needed to";
  return `${lead} ${what}${others > 0 ? `, and ${others} more` : ""}. ${worst.reason}`;
}

/** What a yes would cover, for a prompt that takes one line. */
export function questionLine({ effects }: Decision): string {
  const asked = effects.filter(({ verdict }) => verdict === "ask");
  const texts = asked.slice(0, MOST_NAMED).map((effect) => effectText(withoutSecrets(effect)));
  const more = asked.length > MOST_NAMED ? `; and ${asked.length - MOST_NAMED} more` : "";
  const reasons = [...new Set(texts.map(({ why }) => why))];
  return `Approval is needed: ${texts.map((text) => effectLine(text)).join("; ")}${more}. ${reasons.join(" ")}`;
}

/** Builds the decision: each effect names its rule, and each that is not allowed says what to do instead. */
export function explain(findings: readonly Finding[], confined: boolean, policy: Policy, env: Environment): Decision {
  let consequences: Consequences | undefined;
  const isRefused = findings.some(({ ruling }) => ruling.verdict === "deny");
  const effects = distinct(findings).map((finding): DecidedEffect => {
    const { op, target, ruling, cause, basis, outside } = finding;
    const effect: { -readonly [Key in keyof DecidedEffect]: DecidedEffect[Key] } = {
      op,
      target,
      verdict: ruling.verdict,
      rule: ruling.rule?.name ?? basis ?? "otherwise",
    };
    if (finding.request) effect.request = finding.request;
    if (cause.source !== undefined) effect.source = cause.source;
    if (outside && cause.op === "spawn") effect.outside = cause.argv;
    if (ruling.verdict === "allow") return effect;
    if (cause.op === "spawn" && cause.wipes) effect.wipes = true;
    if (ruling.isConditional) effect.conditional = true;
    effect.reason = reasonFor(finding, policy);
    if (isRefused) return effect;
    consequences ??= new Consequences(
      env,
      findings.map(({ cause }) => cause),
    );
    const consequence = consequences.of(finding);
    return consequence ? { ...effect, consequence } : effect;
  });

  const worst = strictest(effects);
  if (worst && worst.verdict !== "allow")
    return { verdict: worst.verdict, confined, reason: summary(worst, effects), effects };
  const reason = worst && effects.length === 1 ? `Allowed by ${worst.rule}.` : "Every effect is allowed.";
  return { verdict: "allow", confined, reason: confined ? `${reason} It runs confined.` : reason, effects };
}

/** A decision with one more effect, which no rule of the policy gave. */
export function withEffect(decision: Decision, effect: DecidedEffect): Decision {
  const effects = [...decision.effects, effect];
  if (!isStricter(effect.verdict, decision.verdict)) return { ...decision, effects };
  return { ...decision, verdict: effect.verdict, reason: summary(effect, effects), effects };
}

/** A refusal that no rule gave: an error, a limit or a freeze. */
export function refusal({ op, target }: Call, rule: string, reason: string): Decision {
  return { verdict: "deny", confined: false, reason, effects: [{ op, target, verdict: "deny", rule, reason }] };
}
