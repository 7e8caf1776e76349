import { redact, redactedTarget, redactorFor, redactWords } from "../audit/redact.ts";
import type { DecidedEffect } from "../model/decision.ts";
import type { ConfirmRequest } from "../model/question.ts";
import type { Mask } from "../secrets/mask.ts";

/** A command as it may be stored and shown: without known values, and without what has the form of a secret. */
export function withoutSecrets(text: string, mask: Mask): string {
  return redact(mask.inText(text));
}

type Shown = Pick<ConfirmRequest, "op" | "target" | "effects" | "reason" | "call">;

/** A question as it may be stored and shown. A yes is bound to the call's fingerprint, which this does not change. */
export function shownQuestion(question: Shown, all: readonly DecidedEffect[], mask: Mask): Shown {
  const { op, target, effects, reason, call } = mask.inData(question);
  if (op !== "shell" && op !== "spawn" && op !== "network") return { op, target, effects, reason, call };
  const redactPart = redactorFor(target);
  return {
    op,
    target: redactedTarget({ op, target, details: { effects: mask.inData(all) } }),
    effects: effects.map((effect) => ({
      ...effect,
      ...(!effect.target.startsWith("/") && { target: redactPart(effect.target) }),
      ...(effect.source && { source: redactPart(effect.source) }),
    })),
    reason,
    call: call.args ? { ...call, args: redactWords(call.args) } : call,
  };
}
