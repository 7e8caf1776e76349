import type { Finding } from "../../../core/decide/finding.ts";
import type { DecidedEffect } from "../../../core/model/decision.ts";

/** A part of a call that no added line can allow. Backticks in `why` mark code. */
export interface Obstacle extends Pick<DecidedEffect, "op" | "target"> {
  readonly why: string;
}

export function obstacleOf(finding: Finding): Obstacle {
  return { op: finding.op, target: finding.target, why: whyOf(finding) };
}

function whyOf({ ruling: { rule, note, unmet }, cause }: Finding): string {
  if (rule?.builtIn) return "A built-in rule keeps agents from moving their own bounds, and no policy can lift it.";
  if (rule?.origin === "narrowed") return "The program that started the agent narrowed its bounds. Change them there.";
  if (cause.op === "spawn" && cause.wipes) return "It wipes a database or a volume, which no rule should let pass.";
  if (rule && rule.verdict !== "allow" && !rule.extendedBy) {
    const kind = rule.verdict === "deny" ? "A `deny`" : "An `ask`";
    if (rule.when) return `${kind} beats every \`allow\`. Change the condition of \`${rule.name}\`. ${note ?? ""}`;
    return `${kind} beats every \`allow\`. Remove \`${rule.name}\`, or give it an \`except\`.`;
  }
  if (unmet) return `Change the condition of \`${unmet.name}\`. ${note}`;
  return `No narrow line covers it. ${note ?? "One that did would allow far more than this call."}`;
}
