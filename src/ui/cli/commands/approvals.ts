import { printable } from "../../../core/model/text.ts";
import { paint, print, printJson } from "../../render/terminal.ts";
import { idOf, printChanges, printWaiting } from "../../render/waiting-view.ts";
import { Review } from "../../review/review.ts";
import { defineCommand, JSON_OPTION } from "../command.ts";

export default defineCommand({
  usage: ["[ID] [--json]"],
  details: "With an id, shows all that a yes would cover, and the diff of held changes.",
  examples: ["ambit approvals", "ambit approvals 3f9c01ab77"],
  options: JSON_OPTION,
  async run({ options, operands }) {
    const review = new Review(process.env);
    if (operands.length > 0) await showOne(review, idOf(operands, "approvals"), options.json);
    else await showAll(review, options.json);
    return 0;
  },
});

async function showOne(review: Review, id: string, json = false): Promise<void> {
  const shown = await review.show(id);
  if (json) return printJson(shown);
  printWaiting(shown, true);
  printChanges(shown.changes, shown.project, true);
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
