import type { DecidedEffect } from "../model/decision.ts";
import { printable } from "../model/text.ts";
import type { HeldCall } from "./store.ts";

const MOST_SHOWN = 8;

/** Tells the agent which changes were held and why, so that it neither retries nor assumes that they were made. */
export function heldMessage({ id, effects, reason }: HeldCall): string {
  const applies = effects.some(({ verdict }) => verdict === "deny") ? "all but what is denied" : "them";
  return [
    "Ambit took back all of this command's changes to files, and holds them for a person.",
    ...effectLines(effects, reason, MOST_SHOWN),
    `Run it again without those changes, or ask the user to run \`ambit approve ${id}\`, which applies ${applies}.`,
  ].join("\n");
}

export function noRoomMessage({ effects, reason }: HeldCall): string {
  return [
    "Ambit took back all of this command's changes to files: they needed a person, and there is no room to hold them.",
    ...effectLines(effects, reason, MOST_SHOWN),
    "Run it again without those changes, or after the user has settled what `ambit approvals` lists.",
  ].join("\n");
}

/** Indented lines on the first `count` effects that were not allowed, or the `reason` where none could be named. */
export function effectLines(effects: readonly DecidedEffect[], reason: string, count: number): string[] {
  if (effects.length === 0) return [`  ${printable(reason)}`];
  const lines = effects.slice(0, count).flatMap((effect, at) => linesOf(effect, effects[at - 1]));
  return effects.length > count ? [...lines, `  and ${effects.length - count} more`] : lines;
}

function linesOf(effect: DecidedEffect, previous: DecidedEffect | undefined): string[] {
  const { verdict, op, target, source, consequence, reason } = effect;
  // A write that is judged as one to git's config names the real file as its source.
  const shown = op === "write" && source?.startsWith("/") ? source : target;
  const what = op === "unknown" ? shown : `${op} ${shown}`;
  const head = `${verdict.padEnd(4)} ${what}${consequence ? ` (${consequence})` : ""}`;
  return [`  ${printable(head)}`, ...(reason && reason !== previous?.reason ? [`       ${printable(reason)}`] : [])];
}
