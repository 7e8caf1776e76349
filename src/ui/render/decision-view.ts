import type { Decision } from "../../core/model/decision.ts";
import { effectLines, type Mark } from "../../core/model/effect-text.ts";
import { printable } from "../../core/model/text.ts";
import { paint } from "./terminal.ts";

const STYLES = { allow: "green", ask: "yellow", deny: "red", aside: "dim" } as const;
const coloured: Mark = (part, text) => paint(STYLES[part], text);

/** Each effect with its verdict and cause, and where there are several, the verdict on the whole. */
export function decisionLines({ verdict, confined, reason, effects }: Decision): string[] {
  const lines = effectLines(effects, Infinity, coloured);
  if (effects.length === 1 && !confined) return lines;
  const whole = { allow: reason, ask: "A person must approve this call.", deny: "This call is refused." }[verdict];
  return [...lines, "", coloured(verdict, verdict.padEnd(6)) + paint("bold", printable(whole))];
}
