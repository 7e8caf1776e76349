import { basename, dirname, join, resolve } from "node:path";
import { AmbitError, UsageError } from "../../../core/model/errors.ts";
import { plural, printable, shorten } from "../../../core/model/text.ts";
import { realPath } from "../../../core/os/resolve.ts";
import { shownPath } from "../../render/changes-view.ts";
import { askYesNo, paint, print, printError, printJson } from "../../render/terminal.ts";
import { fromNow } from "../../render/time.ts";
import { sessionNamed } from "../../review/find-session.ts";
import type { UndoTarget } from "../../review/shapes.ts";
import { type Undoable, Undoing, type UndoPreview } from "../../review/undoing.ts";
import { defineCommand, JSON_OPTION } from "../command.ts";
import { workingFolder } from "../working-folder.ts";

const CALLS_LISTED = 30;
const STEPS_SHOWN = 40;

export default defineCommand({
  usage: [
    "[ID] [--yes] [--keep-newer | --force] [--json]",
    "--session NAME [PATH…] [--yes] [--keep-newer | --force] [--json]",
    "--list [--json]",
  ],
  details:
    "Without an id it takes the latest call of this project, and each further undo goes one call back.\n" +
    "It shows what it will do and asks first. Exit status 1 if nothing was undone, or if files are lost.",
  examples: [
    "ambit undo",
    "ambit undo 7k2m9xq4ht0c --yes",
    "ambit undo --session build-7",
    "ambit undo --session build-7 src/app.ts",
  ],
  options: {
    session: { value: "NAME", help: "Take back a whole session, or what it did to the paths that follow" },
    list: { help: "List the calls that deleted or overwrote something, newest first" },
    yes: { help: "Do not ask", short: "y" },
    "keep-newer": { help: "Leave files that changed after the call, and restore the rest" },
    force: { help: "Overwrite files that changed after the call, or are in use" },
    ...JSON_OPTION,
  },
  async run({ options, operands }) {
    if (options.force && options["keep-newer"]) throw new UsageError("Use either --force or --keep-newer.");
    const undoing = new Undoing(process.env);
    const folder = workingFolder(options);
    if (options.list) return printList(undoing.list({ folder, count: CALLS_LISTED }), options.json);

    const target = await targetOf(undoing, folder, options.session, operands);
    const preview = await undoing.preview(target, options);
    if (!options.json) printPreview(preview);
    const newer = options.force ? "overwrite" : options["keep-newer"] ? "keep" : "refuse";
    const isRefused = newer === "refuse" && preview.steps.some((step) => step.isNewer);
    if (preview.steps.length > 0 && !isRefused && !options.yes && !(await askYesNo("Undo this?"))) {
      if (options.json) printJson(preview);
      printError(process.stdin.isTTY ? "Nothing was undone." : "Nothing was undone. To go ahead, add --yes.");
      return 1;
    }
    const done = await undoing.undo(target, { newer, shown: preview.shown, policy: options.policy });
    if (options.json) printJson(done);
    else printResult(done);
    if (!done.id && done.lost.length > 0) printError("To undo an earlier call, give its id. See: ambit undo --list");
    return done.id && done.lost.length === 0 ? 0 : 1;
  },
});

async function targetOf(
  undoing: Undoing,
  folder: string,
  session: string | undefined,
  operands: readonly string[],
): Promise<UndoTarget> {
  if (session !== undefined) {
    // A link is named itself, not what it leads to.
    const paths = operands.map((path) => resolve(path)).map((path) => join(realPath(dirname(path)), basename(path)));
    return { ...(await sessionNamed(process.env, session, folder)), paths: paths.length > 0 ? paths : undefined };
  }
  if (operands.length > 1) throw new UsageError("Undo one call at a time: ambit undo [ID]");
  const id = operands[0]?.toLowerCase() ?? (await undoing.latest(folder));
  if (id === undefined) throw new AmbitError("Nothing is left to undo in this project. See: ambit undo --list");
  return { id };
}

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

/** Of the plain steps only the first are listed. All that is lost, or that a force would overwrite, is. */
function printPreview({ call, steps, lost, left, loss }: UndoPreview): void {
  print(headline(call));
  const isShared = call.unfinished || call.besideOthers;
  if (isShared) print("  Ambit cannot tell who made these changes while the command ran. Some may be yours.");
  const doubt = paint("yellow", isShared ? "(may be your own edit)" : "(changed since the call, or in use)");
  const line = (action: string, path: string): string => `  ${action.padEnd(7)} ${shownPath(path, call.project)}`;
  for (const path of lost) print(`${paint("red", line("lost", path))} (expired, or its folder is gone)`);
  for (const { action, path, isNewer } of steps) if (isNewer) print(`${line(action, path)} ${doubt}`);
  const plain = steps.filter(({ isNewer }) => !isNewer);
  for (const { action, path } of plain.slice(0, STEPS_SHOWN)) print(line(action, path));
  if (plain.length > STEPS_SHOWN) print(`  and ${plain.length - STEPS_SHOWN} more, which --json lists`);
  for (const { path, why } of left.slice(0, STEPS_SHOWN)) print(`${line("leave", path)} (${why})`);
  if (left.length > STEPS_SHOWN) print(`  and ${left.length - STEPS_SHOWN} more to leave, which --json lists`);
  if (loss) print(paint("yellow", `  ${loss}`));
}

function printResult({ id, call, left }: UndoPreview & { id?: string }): void {
  for (const { path, why } of left) print(`Left ${shownPath(path, call.project)}: ${why}.`);
  if (id) print(`Undone. To take this back: ambit undo ${id}`);
  else print(left.length > 0 ? "Nothing else was to be undone." : "There is nothing to restore.");
}
