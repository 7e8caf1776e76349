import { printable } from "../../../core/model/text.ts";
import { changeLines } from "../../render/changes-view.ts";
import { paint, print, printEach, printJson } from "../../render/terminal.ts";
import { idOf, printConflicts, printWaiting } from "../../render/waiting-view.ts";
import { Review } from "../../review/review.ts";
import type { FileChange } from "../../review/shapes.ts";
import { defineCommand, JSON_OPTION } from "../command.ts";

export default defineCommand({
  usage: ["[ID [--all]] [--json]"],
  details: "With an id, shows all that a yes would cover, and the diff of held changes.",
  examples: ["ambit approvals", "ambit approvals 3f9c01ab77"],
  options: { all: { help: "Also show what deleted, binary and git's own files hold" }, ...JSON_OPTION },
  async run({ options, operands }) {
    const review = new Review(process.env);
    if (operands.length > 0) await showOne(review, idOf(operands, "approvals"), options);
    else await showAll(review, options.json);
    return 0;
  },
});

async function showOne(review: Review, id: string, { json, all }: { json?: boolean; all?: boolean }): Promise<void> {
  const { request, diffAt } = await review.showWithDiffs(id);
  const isShown = ({ hasDiff, isFolded }: FileChange): boolean => hasDiff && (all || !isFolded);
  const { changes, project } = request;
  if (json) {
    const withDiffs = changes.map((change, index) =>
      isShown(change) ? { ...change, diff: [...diffAt(index)] } : change,
    );
    return printJson({ ...request, changes: withDiffs });
  }
  printWaiting(request, true);
  if (changes.length > 0) print();
  await printEach(changeLines(changes, project, (change, index) => (isShown(change) ? diffAt(index) : [])));
  printConflicts(request);
  if (changes.some((change) => change.hasDiff && !isShown(change)))
    print(`\nTo see what deleted, binary and git's own files hold: ambit approvals ${id} --all`);
}

async function showAll(review: Review, json = false): Promise<void> {
  const [waiting, remembered] = [await review.waiting(), review.remembered()];
  const forSessions = review.forSessions();
  if (json) return printJson({ waiting, remembered, forSessions });
  for (const each of waiting) {
    printWaiting(each, false);
    print();
  }
  print(
    waiting.length > 0 ? "Next: ambit approvals ID, ambit approve ID or ambit reject ID" : "Nothing waits for you.",
  );
  if (forSessions.length > 0) print("\nApproved for a session (end one with: ambit revoke ID)");
  for (const { id, op, match, agent, session } of forSessions) {
    print(
      `${paint("bold", id)}  ${op} ${printable(match)}  ${paint("dim", printable(`for ${agent}, session ${session}`))}`,
    );
  }
  if (remembered.length > 0) print("\nRemembered (forget one with: ambit revoke ID)");
  for (const { id, op, match, project } of remembered) {
    print(`${paint("bold", id)}  ${op} ${printable(match)}  ${paint("dim", printable(`in ${project}`))}`);
  }
}
