import { dirname, resolve } from "node:path";
import { AmbitError, UsageError } from "../../../core/model/errors.ts";
import { plural, printable, shorten } from "../../../core/model/text.ts";
import { realPath } from "../../../core/os/resolve.ts";
import { askYesNo, paint, print, printError, printJson } from "../../render/terminal.ts";
import { fromNow } from "../../render/time.ts";
import { shownPath } from "../../render/waiting-view.ts";
import { type Undoable, Undoing, type UndoPreview } from "../../review/undoing.ts";
import { defineCommand, JSON_OPTION } from "../command.ts";

const CALLS_LISTED = 30;
const STEPS_SHOWN = 40;

export default defineCommand({
  usage: ["[ID] [--yes] [--keep-newer | --force] [--json]", "--list [--json]"],
  details:
    "Without an id it takes the latest call of this project, and each further undo goes one call back.\n" +
    "It shows what it will do and asks first. Exit status 1 if nothing was undone, or if files are lost.",
  examples: ["ambit undo", "ambit undo --list", "ambit undo 7k2m9xq4ht0c --yes"],
  options: {
    list: { help: "List the calls that can be undone, newest first" },
    yes: { help: "Do not ask", short: "y" },
    "keep-newer": { help: "Leave files that changed after the call, and restore the rest" },
    force: { help: "Overwrite files that changed after the call, or are in use" },
    ...JSON_OPTION,
  },
  async run({ options, operands }) {
    if (operands.length > 1) throw new UsageError("Undo one call at a time: ambit undo [ID]");
    if (options.force && options["keep-newer"]) throw new UsageError("Use either --force or --keep-newer.");
    const undoing = new Undoing(process.env);
    const folder = realPath(options.policy === undefined ? process.cwd() : dirname(resolve(options.policy)));
    if (options.list) return printList(undoing.list({ folder, count: CALLS_LISTED }), options.json);

    const id = operands[0]?.toLowerCase() ?? (await undoing.latest(folder));
    if (id === undefined) throw new AmbitError("Nothing is left to undo in this project. See: ambit undo --list");
    const preview = await undoing.preview(id);
    if (!options.json) printPreview(preview);
    const newer = options.force ? "overwrite" : options["keep-newer"] ? "keep" : "refuse";
    const isRefused = newer === "refuse" && preview.steps.some((step) => step.isNewer);
    if (preview.steps.length > 0 && !isRefused && !options.yes && !(await askYesNo("Undo this?"))) {
      if (options.json) printJson(preview);
      printError(process.stdin.isTTY ? "Nothing was undone." : "Nothing was undone. To go ahead, add --yes.");
      return 1;
    }
    const done = await undoing.undo(id, { newer, policy: options.policy });
    if (options.json) printJson(done);
    else print(done.id ? `Undone. To take this back: ambit undo ${done.id}` : "There is nothing to restore.");
    if (!done.id && done.lost.length > 0) printError("To undo an earlier call, give its id. See: ambit undo --list");
    return done.id && done.lost.length === 0 ? 0 : 1;
  },
});

function headline({ id, summary, agent, time }: Undoable): string {
  return `${paint("bold", id)}  ${printable(shorten(summary, 100))}  ${paint("dim", `${printable(agent)}, ${fromNow(time)}`)}`;
}

function printList(calls: readonly Undoable[], json = false): number {
  if (json) printJson(calls);
  else if (calls.length === 0) print("No call has deleted or overwritten anything in this project.");
  for (const call of json ? [] : calls) {
    const state = call.isUndone ? "undone" : call.unfinished ? "snapshot" : plural(call.files, "file");
    print(`${headline(call)}  (${state})`);
  }
  return 0;
}

function printPreview({ call, steps, lost }: UndoPreview): void {
  print(headline(call));
  const isShared = call.unfinished || call.besideOthers;
  if (isShared) print("  Ambit cannot tell who made these changes while the command ran. Some may be yours.");
  const doubt = isShared ? " (may be your own edit)" : " (changed since the call, or in use)";
  const lines = [
    ...lost.map(
      (path) => `${paint("red", "lost   ")} ${shownPath(path, call.project)} (expired, or its folder is gone)`,
    ),
    ...steps
      .toSorted((a, b) => Number(b.isNewer ?? 0) - Number(a.isNewer ?? 0))
      .map(({ action, path, isNewer }) => {
        const warning = isNewer ? paint("yellow", doubt) : "";
        return `${action.padEnd(7)} ${shownPath(path, call.project)}${warning}`;
      }),
  ];
  for (const line of lines.slice(0, STEPS_SHOWN)) print(`  ${line}`);
  if (lines.length > STEPS_SHOWN) print(`  and ${lines.length - STEPS_SHOWN} more`);
}
