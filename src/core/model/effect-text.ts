import type { DecidedEffect } from "./decision.ts";
import { printable, shorten } from "./text.ts";

/** No path is longer, so only a command or an address is ever cut. */
const LONGEST = 4096;
const VERDICT_WIDTH = 6;

/** Lets a view colour a part of a line. */
export type Mark = (part: DecidedEffect["verdict"] | "aside", text: string) => string;
const unmarked: Mark = (_, text) => text;

/** The facts of an effect as printable text. `source` and `stake` are empty where there is nothing to say. */
export type EffectText = Readonly<Record<"op" | "target" | "stake" | "source" | "why", string>>;

/** Every interface words an effect from this, so a yes means the same wherever it is given. */
export function effectText(effect: DecidedEffect): EffectText {
  return { ...effectFacts(effect), why: printable(effect.reason ?? effect.rule) };
}

/** The same without the reason, which is the longest part. */
export function effectFacts(effect: DecidedEffect): Omit<EffectText, "why"> {
  const { op, target, source, consequence, request, outside } = effect;
  return {
    op,
    target: printable(shorten(target, LONGEST)),
    stake: printable(
      consequence ?? (request && shorten(request, LONGEST)) ?? (outside ? "runs outside the sandbox" : ""),
    ),
    source: source === undefined || source === target ? "" : printable(shorten(source, LONGEST)),
  };
}

/** @example "delete /project/src (2 files, 1 with uncommitted changes)  ← rm -r src" */
export function effectLine({ op, target, stake, source }: Omit<EffectText, "why">, mark: Mark = unmarked): string {
  return `${op} ${target}${stake && ` (${stake})`}${source && mark("aside", `  ← ${source}`)}`;
}

/** The first `most` effects, each with its verdict, and below it why, unless the one before gave the same reason. */
export function effectLines(effects: readonly DecidedEffect[], most = Infinity, mark: Mark = unmarked): string[] {
  const lines = effects.slice(0, most).flatMap((effect, at) => {
    const [{ verdict, reason }, text] = [effect, effectText(effect)];
    const head = mark(verdict, verdict.padEnd(VERDICT_WIDTH)) + effectLine(text, mark);
    if (reason && reason === effects[at - 1]?.reason) return head;
    return [head, " ".repeat(VERDICT_WIDTH) + (reason ? text.why : mark("aside", text.why))];
  });
  return effects.length > most ? [...lines, `and ${effects.length - most} more`] : lines;
}
