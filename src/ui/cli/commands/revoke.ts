import { printable } from "../../../core/model/text.ts";
import { print, printJson } from "../../render/terminal.ts";
import { idOf } from "../../render/waiting-view.ts";
import { Review } from "../../review/review.ts";
import { defineCommand, JSON_OPTION } from "../command.ts";

export default defineCommand({
  usage: ["ID [--json]"],
  details: "It also takes back a single approval that no call has used yet.",
  examples: ["ambit revoke 8d20c4e1f6"],
  options: JSON_OPTION,
  async run({ options, operands }) {
    const revoked = await new Review(process.env).revoke(idOf(operands, "revoke"));
    if (options.json) printJson(revoked);
    else print(`Revoked. This needs a yes again: ${revoked.op} ${printable(revoked.match)}`);
    return 0;
  },
});
