import { dirname, resolve } from "node:path";
import { scopeOf } from "../../../core/approvals/narrow-rules.ts";
import type { NarrowRule } from "../../../core/approvals/remembered.ts";
import { locateInGit } from "../../../core/git/folder.ts";
import { UsageError } from "../../../core/model/errors.ts";
import { isWithin } from "../../../core/model/paths.ts";
import { plural, printable, shellQuote } from "../../../core/model/text.ts";
import { folderHolding } from "../../../core/os/places.ts";
import { realPath } from "../../../core/os/resolve.ts";
import { changeLines, shownPath } from "../../render/changes-view.ts";
import { askYesNo, print, printEach, printError, printJson } from "../../render/terminal.ts";
import { idOf, printConflicts, printWaiting } from "../../render/waiting-view.ts";
import { type Approval, Review, type Waiting } from "../../review/review.ts";
import type { FileChange } from "../../review/shapes.ts";
import { defineCommand, JSON_OPTION, SIGNATURE_OPTIONS } from "../command.ts";

export default defineCommand({
  usage: ["ID [--session | --remember] [--folder PATH] [--reason TEXT] [--force] [--yes] [--json]"],
  details: "At a terminal it shows what the approval covers and asks first. Denied changes are never applied.",
  examples: [
    "ambit approve 3f9c01ab77",
    "ambit approve 3f9c01ab77 --session",
    "ambit approve 3f9c01ab77 --remember --folder ../lib",
  ],
  options: {
    session: { help: "Keep the answer until the agent's session ends" },
    folder: {
      value: "PATH",
      help: "Keep the answer for this whole folder, not only the paths in it that were asked about",
    },
    remember: { help: "Keep the answer as a narrow rule for this project" },
    force: { help: "Apply held changes over files that changed since the command ran" },
    yes: { help: "Do not ask", short: "y" },
    ...SIGNATURE_OPTIONS,
    ...JSON_OPTION,
  },
  async run({ options: given, operands }) {
    const options = { ...given, folder: given.folder === undefined ? undefined : realPath(resolve(given.folder)) };
    const lasts = options.session || options.remember;
    if (options.session && options.remember) throw new UsageError("Use either --session or --remember.");
    if (options.folder && !lasts) throw new UsageError("--folder goes with --session or --remember.");
    const id = idOf(operands, "approve");
    const review = new Review(process.env);
    const shown = await review.show(id);
    const rules = lasts ? await review.rulesFor(id, options) : [];
    if (!options.json) {
      printWaiting(shown, true);
      if (shown.changes.length > 0) await printEach(["", ...changeLines(shown.changes, shown.project)]);
      printConflicts(shown);
      printRules(rules, shown, options.session);
    }
    // Naming the id is consent enough for what was asked, but not for a wider rule that has only just been shown.
    const mustAsk = !options.yes && (process.stdin.isTTY || options.remember);
    if (mustAsk && !(await askYesNo("Approve?"))) {
      printError(process.stdin.isTTY ? "Not approved." : "Not approved. To keep these rules, add --yes.");
      return 1;
    }
    const approval = await review.approve(id, { ...options, shown: shown.shown });
    if (options.json) printJson(approval);
    else if (shown.isStop) print("\nApproved. The file stays, and no longer stops the project.");
    else if (shown.isPaused && rules.length === 0)
      print("\nApproved. It runs once: when the application resumes it, or when the agent makes the same call again.");
    else if (shown.during && rules.length === 0) print("\nApproved, for the next run of that command.");
    else if (approval.kind === "stage" && approval.leftOut.length === 0 && shown.changes.every(isBeyondUndo))
      print(`\nApplied ${plural(approval.changes, "change")}.`);
    else printApproval(approval, shown.project, options.session);
    return 0;
  },
});

/** `ambit undo` leaves git's own files alone. */
function isBeyondUndo({ kind, path }: FileChange): boolean {
  return kind === "turn on" || locateInGit(path) !== undefined;
}

function printRules(rules: readonly NarrowRule[], { agent, project }: Waiting, isForSession = false): void {
  const when = isForSession ? `For the rest of this session of ${agent}` : `From now on, in ${project}`;
  if (rules.length > 0) print(`\n${printable(when)}, this passes without a question:`);
  for (const rule of rules) print(`  ${rule.op} ${printable(rule.match)} (${scopeOf(rule, isForSession)})`);
  const read = rules.find(({ op }) => op === "read")?.match;
  const top = read && folderHolding(".git", dirname(read));
  if (top && !isWithin(project, top))
    print(`To cover its whole repository, approve with: --folder ${printable(shellQuote(top))}`);
}

function printApproval(approval: Approval, project: string, isForSession = false): void {
  print();
  if (approval.kind === "call") {
    if (approval.remembered.length === 0) print("Approved. The same call now passes once.");
    for (const { id } of approval.remembered)
      print(`${isForSession ? "Approved for the session" : "Remembered"}. To forget it: ambit revoke ${id}`);
    return;
  }
  for (const path of approval.leftOut) print(`Left out, because the policy denies it: ${shownPath(path, project)}`);
  print(`Applied ${plural(approval.changes, "change")}. To restore what they replaced: ambit undo ${approval.undoId}`);
}
