import { relative } from "node:path";
import { causeLines } from "../../core/held/messages.ts";
import type { PreviewedChange } from "../../core/held/preview.ts";
import { UsageError } from "../../core/model/errors.ts";
import { isWithin } from "../../core/model/paths.ts";
import { printable, shellQuote, shorten } from "../../core/model/text.ts";
import type { Waiting } from "../review/review.ts";
import { paint, print, type Style } from "./terminal.ts";
import { fromNow } from "./time.ts";

const DIFF_STYLES: Readonly<Record<string, Style>> = { "+": "green", "-": "red", "@": "cyan" };

/** The one id that a command acts on. */
export function idOf(operands: readonly string[], command: string): string {
  const [id] = operands;
  if (id === undefined || operands.length > 1) {
    throw new UsageError(`Name one id: ambit ${command} ID. They are listed by: ambit approvals`);
  }
  return id.trim().toLowerCase();
}

export function shownPath(path: string, project: string): string {
  return printable(isWithin(path, project) ? relative(project, path) || "." : path);
}

/** With `whole`, nothing that a yes would cover is left out. */
export function printWaiting(waiting: Waiting, whole: boolean): void {
  const { id, kind, agent, time, cwd, op, target, args = [], input, effects, reason } = waiting;
  const what = kind === "stage" ? "held changes of" : op;
  const command = [target, ...(target.includes(" ") ? [] : args.map(shellQuote))].join(" ");
  print(`${paint("bold", id)}  ${what} ${printable(whole ? command : shorten(command, 200))}`);
  print(paint("dim", printable(`  ${agent}, ${fromNow(time)}, in ${cwd}`)));
  if (whole && input) print(`  with ${printable(input)}`);
  for (const line of causeLines(effects, reason, whole ? effects.length : 3)) print(line);
}

export function printChanges(changes: readonly PreviewedChange[], project: string, withDiffs: boolean): void {
  if (changes.length > 0) print();
  for (const { kind, path, note, diff = [] } of changes) {
    print(`${paint("bold", kind)} ${shownPath(path, project)}${note ? ` (${printable(note)})` : ""}`);
    for (const line of withDiffs ? diff : []) {
      print(`  ${paint(DIFF_STYLES[line[0] ?? ""] ?? "dim", printable(line.replaceAll("\t", "    ")))}`);
    }
  }
}
