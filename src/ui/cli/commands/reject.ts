import { print, printJson } from "../../render/terminal.ts";
import { idOf } from "../../render/waiting-view.ts";
import { Review } from "../../review/review.ts";
import { defineCommand, JSON_OPTION, SIGNATURE_OPTIONS } from "../command.ts";

export default defineCommand({
  usage: ["ID [--reason TEXT] [--json]"],
  examples: ["ambit reject 3f9c01ab77"],
  options: { ...SIGNATURE_OPTIONS, ...JSON_OPTION },
  async run({ options, operands }) {
    const rejected = await new Review(process.env).reject(idOf(operands, "reject"), options);
    if (options.json) printJson(rejected);
    else if (rejected.kind === "stage") print("Rejected. The held changes are discarded.");
    else if (rejected.isStop) print("Rejected. No call passes in that project until you have removed the file.");
    else if (rejected.isPaused) print("Rejected. It does not run, even if the application resumes it with a yes.");
    else print("Rejected. If the agent tries again, it is told so.");
    return 0;
  },
});
