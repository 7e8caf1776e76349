import type { DecidedEffect, Decision, Verdict } from "../../core/model/decision.ts";
import { printable, shorten } from "../../core/model/text.ts";
import { paint, type Style } from "./terminal.ts";

const STYLES: Readonly<Record<Verdict, Style>> = { allow: "green", ask: "yellow", deny: "red" };
const INDENT = " ".repeat(6);

function verdictLabel(verdict: Verdict): string {
  return paint(STYLES[verdict], verdict.padEnd(INDENT.length));
}

function effectLines({ op, target, verdict, rule, source, consequence, reason }: DecidedEffect): string[] {
  const brief = (text: string): string => printable(shorten(text, 200));
  const cause = source !== undefined && source !== target ? paint("dim", `  ← ${brief(source)}`) : "";
  return [
    `${verdictLabel(verdict)}${op} ${brief(target)}${consequence ? ` (${consequence})` : ""}${cause}`,
    INDENT + (reason ? printable(reason) : paint("dim", printable(rule))),
  ];
}

/** Each effect with its verdict and cause, and where there are several, the verdict on the whole. */
export function decisionLines({ verdict, confined, reason, effects }: Decision): string[] {
  if (effects.length === 1 && !confined) return effects.flatMap(effectLines);
  const whole = { allow: reason, ask: "A person must approve this call.", deny: "This call is refused." }[verdict];
  return [...effects.flatMap(effectLines), "", verdictLabel(verdict) + paint("bold", printable(whole))];
}
