import { causeLines } from "../../core/held/messages.ts";
import { UsageError } from "../../core/model/errors.ts";
import { printable, shellQuote, shorten } from "../../core/model/text.ts";
import type { ShownRequest, Waiting } from "../review/review.ts";
import { shownPath } from "./changes-view.ts";
import { paint, print } from "./terminal.ts";
import { fromNow } from "./time.ts";

/** The one id that a command acts on. */
export function idOf(operands: readonly string[], command: string): string {
  const [id] = operands;
  if (id === undefined || operands.length > 1) {
    throw new UsageError(`Name one id: ambit ${command} ID. They are listed by: ambit approvals`);
  }
  return id.trim().toLowerCase();
}

/** With `whole`, nothing that a yes would cover is left out. */
export function printWaiting(waiting: Waiting, whole: boolean): void {
  const { id, kind, agent, time, cwd, op, target, args = [], input, effects, reason } = waiting;
  const what = kind === "stage" ? "held changes of" : op;
  const command = [target, ...(target.includes(" ") ? [] : args.map(shellQuote))].join(" ");
  print(`${paint("bold", id)}  ${what} ${printable(whole ? command : shorten(command, 200))}`);
  print(paint("dim", printable(`  ${agent}, ${fromNow(time)}, in ${cwd}`)));
  if (waiting.context) print(`  for ${printable(shorten(JSON.stringify(waiting.context), whole ? Infinity : 200))}`);
  if (input && (whole || op === "tool")) print(`  with ${printable(shorten(input, whole ? Infinity : 200))}`);
  for (const line of causeLines(effects, reason, whole ? effects.length : 3)) print(line);
}

export function printConflicts({ conflicts, project }: ShownRequest): void {
  if (conflicts.length > 0) print(paint("yellow", "\nChanged since the command ran, in use or gone:"));
  for (const path of conflicts) print(`  ${shownPath(path, project)}`);
}
