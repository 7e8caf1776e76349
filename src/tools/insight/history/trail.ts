import { APPROVED, FOR_SESSION } from "../../../core/decide/approved.ts";
import { type DecidedEffect, strictest } from "../../../core/model/decision.ts";
import { type AuditRecord, PERSON } from "../../../core/model/record.ts";
import type { Bounds } from "../../../core/policy/document.ts";
import type { PastCall } from "./past-call.ts";
import { recordedTool } from "./recorded-facts.ts";

/** The rule labels of a person's own Ambit commands, which are recorded too. */
const OF_A_PERSON = ["approved", "rejected", "revoked", "undo"];
const OF_THE_POLICY = /^(?:(?:the condition of )?(?:allow|ask|deny)\.|(?:otherwise|unreadable)$)/;
const SHORTENED = /\[\d+ characters left out\]/;

/** The call in a record, if it holds one. */
export function recordedCall(record: AuditRecord, project: string): PastCall | undefined {
  const { op, target, rule, verdict, result, details } = record;
  const isOfPerson = record.agent === PERSON || (details.cwd === undefined && OF_A_PERSON.includes(rule));
  if (details.outcome || isOfPerson) return undefined;
  const effects = (details.effects ?? [{ op, target, verdict, rule }]).map(beforeAnswers);
  const worst = strictest(effects);
  const isCommand = (op === "shell" || op === "spawn") && effects.some((effect) => effect.op === "spawn");
  return {
    // Only a command's text says more than its recorded effects.
    call: {
      op,
      target,
      input: details.method ? { method: details.method } : undefined,
      cwd: details.cwd ?? project,
      effects: isCommand ? undefined : [],
    },
    passed: result !== "denied",
    count: details.count ?? 1,
    recorded: {
      verdict: worst?.verdict ?? verdict,
      effects,
      confined: details.confined === true,
      isReadCount: details.count !== undefined,
      narrowings: (details.narrowings as Bounds[] | undefined) ?? [],
      session: record.session,
      tool: recordedTool(record),
      isPending: details.pending === true,
    },
    gap: gapIn(record, worst),
  };
}

function beforeAnswers(effect: DecidedEffect): DecidedEffect {
  const isAnswered = [APPROVED, FOR_SESSION].includes(effect.rule) || effect.rule.includes("(remembered as ");
  return isAnswered ? { ...effect, verdict: "ask", rule: "otherwise" } : effect;
}

function gapIn({ target, result, details }: AuditRecord, worst: DecidedEffect | undefined): string | undefined {
  if (details.truncated && SHORTENED.test(target)) return "too long to be recorded whole";
  if (result !== "denied" || !worst) return undefined;
  if (!OF_THE_POLICY.test(worst.rule)) return "stopped by an error, a limit, a freeze or a host's own settings";
  const isNarrowed = worst.rule.endsWith("(narrowed)") && !details.narrowings;
  return isNarrowed ? "stopped by a narrowed guard whose bounds are not on record" : undefined;
}
