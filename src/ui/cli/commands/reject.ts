import { print, printJson } from "../../render/terminal.ts";
import { idOf } from "../../render/waiting-view.ts";
import { Review } from "../../review/review.ts";
import { defineCommand, JSON_OPTION } from "../command.ts";

export default defineCommand({
  usage: ["ID [--json]"],
  examples: ["ambit reject 3f9c01ab77"],
  options: JSON_OPTION,
  async run({ options, operands }) {
    const rejected = await new Review(process.env).reject(idOf(operands, "reject"));
    if (options.json) printJson(rejected);
    else if (rejected.kind === "stage") print("Rejected. The held changes are discarded.");
    else if (rejected.isStop) print("Rejected. No call passes in that project until you have removed the file.");
    else print("Rejected. If the agent tries again, it is told so.");
    return 0;
  },
});
