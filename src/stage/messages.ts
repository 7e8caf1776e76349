import type { DecidedEffect } from "../model/decision.ts";
import { listed, plural, printable } from "../model/text.ts";
import type { HeldStage } from "./held.ts";

const MOST_SHOWN = 8;

/** Tells the agent what was held and why, so that it neither retries blindly nor believes that its changes are there. */
export function heldMessage({ id, effects, reason }: HeldStage): string {
  const rest = effects.length - MOST_SHOWN;
  const shown = effects.slice(0, MOST_SHOWN);
  const denied = effects.some(({ verdict }) => verdict === "deny");
  return [
    "Ambit held all of this command's changes to files. None of them has been applied.",
    ...(effects.length === 0
      ? [`  ${printable(reason)}`]
      : shown.flatMap((effect, at) => linesOf(effect, shown[at - 1]))),
    ...(rest > 0 ? [`  and ${plural(rest, "more change")}`] : []),
    `Run it again without those changes, or ask the user to run \`ambit approve ${id}\`` +
      (denied ? ", which applies all but what is denied." : ", which applies them."),
  ].join("\n");
}

function linesOf(effect: DecidedEffect, previous: DecidedEffect | undefined): string[] {
  const { verdict, op, target, source, consequence, reason } = effect;
  const head = `${verdict.padEnd(4)} ${op === "unknown" ? "change" : op} ${source ?? target}${consequence ? ` (${consequence})` : ""}`;
  return [`  ${printable(head)}`, ...(reason && reason !== previous?.reason ? [`       ${printable(reason)}`] : [])];
}

/** What the agent should know about a stage that was applied. */
export function appliedNotes(dropped: readonly string[], overtaken: readonly string[]): string[] {
  return [
    ...(dropped.length > 0 ? [`Ambit left out ${some(dropped)}: such things never leave the sandbox.`] : []),
    ...(overtaken.length > 0
      ? [`Somebody else saved ${some(overtaken)} as the command ended. Their version stands.`]
      : []),
  ];
}

export function some(items: readonly string[]): string {
  const rest = items.length - MOST_SHOWN;
  return printable(listed(rest > 0 ? [...items.slice(0, MOST_SHOWN), `${rest} more`] : items));
}
