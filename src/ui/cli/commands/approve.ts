import { scopeOf } from "../../../core/approvals/narrow-rules.ts";
import type { NarrowRule } from "../../../core/approvals/remembered.ts";
import { plural, printable } from "../../../core/model/text.ts";
import { askYesNo, print, printError, printJson } from "../../render/terminal.ts";
import { idOf, printChanges, printWaiting, shownPath } from "../../render/waiting-view.ts";
import { type Approval, Review } from "../../review/review.ts";
import { defineCommand, JSON_OPTION } from "../command.ts";

export default defineCommand({
  usage: ["ID [--remember] [--force] [--yes] [--json]"],
  details: "At a terminal it shows what the approval covers and asks first. Denied changes are never applied.",
  examples: ["ambit approve 3f9c01ab77", "ambit approve 3f9c01ab77 --remember"],
  options: {
    remember: { help: "Keep the answer as a narrow rule for this project" },
    force: { help: "Apply held changes over files that changed since the command ran" },
    yes: { help: "Do not ask", short: "y" },
    ...JSON_OPTION,
  },
  async run({ options, operands }) {
    const id = idOf(operands, "approve");
    const review = new Review(process.env);
    const shown = await review.show(id);
    const rules = options.remember ? review.rulesFor(id) : [];
    if (!options.json) {
      printWaiting(shown, true);
      printChanges(shown.changes, shown.project, false);
      printRules(rules, shown.project);
    }
    // Naming the id is consent enough for one call, but not for a rule that has only just been shown.
    const mustAsk = !options.yes && (process.stdin.isTTY || rules.length > 0);
    if (mustAsk && !(await askYesNo("Approve?"))) {
      printError(process.stdin.isTTY ? "Not approved." : "Not approved. To keep these rules, add --yes.");
      return 1;
    }
    const approval = await review.approve(id, options);
    if (options.json) printJson(approval);
    else if (shown.isStop) print("\nApproved. The file stays, and no longer stops the project.");
    else if (shown.during && rules.length === 0) print("\nApproved, for the next run of that command.");
    else printApproval(approval, shown.project);
    return 0;
  },
});

function printRules(rules: readonly NarrowRule[], project: string): void {
  if (rules.length > 0) print(`\nFrom now on, in ${printable(project)}, this passes without a question:`);
  for (const rule of rules) print(`  ${rule.op} ${printable(rule.match)} (${scopeOf(rule)})`);
}

function printApproval(approval: Approval, project: string): void {
  print();
  if (approval.kind === "call") {
    if (approval.remembered.length === 0) print("Approved. The same call now passes once.");
    for (const { id } of approval.remembered) print(`Remembered. To forget it: ambit revoke ${id}`);
    return;
  }
  for (const path of approval.leftOut) print(`Left out, because the policy denies it: ${shownPath(path, project)}`);
  for (const note of approval.notes) print(note);
  print(`Applied ${plural(approval.changes, "change")}. To restore what they replaced: ambit undo ${approval.undoId}`);
}
