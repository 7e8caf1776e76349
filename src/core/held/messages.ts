import { effectLines } from "../model/effect-text.ts";
import { printable } from "../model/text.ts";
import type { HeldCall } from "./store.ts";

const MOST_SHOWN = 8;

/** Tells the agent which changes were held and why, so that it neither retries nor assumes that they were made. */
export function heldMessage({ id, effects, reason }: HeldCall): string {
  const applies = effects.some(({ verdict }) => verdict === "deny") ? "all but what is denied" : "them";
  return [
    "Ambit took back all of this command's changes to files, and holds them for a person.",
    ...causeLines(effects, reason, MOST_SHOWN),
    `Run it again without those changes, or ask the user to run \`ambit approve ${id}\`, which applies ${applies}.`,
  ].join("\n");
}

export function noRoomMessage({ effects, reason }: HeldCall): string {
  return [
    "Ambit took back all of this command's changes to files: they needed a person, and there is no room to hold them.",
    ...causeLines(effects, reason, MOST_SHOWN),
    "Run it again without those changes, or after the user has settled what `ambit approvals` lists.",
  ].join("\n");
}

/** Indented lines on the first `count` effects that were not allowed, or the `reason` where none could be named. */
export function causeLines(effects: HeldCall["effects"], reason: string, count: number): string[] {
  return (effects.length > 0 ? effectLines(effects, count) : [printable(reason)]).map((line) => `  ${line}`);
}
