import { Freezer } from "../../../core/alerts/freeze.ts";
import { latestRecords } from "../../../core/audit/read.ts";
import { UsageError } from "../../../core/model/errors.ts";
import { printable, shellQuote } from "../../../core/model/text.ts";
import { loginName, stateFolder } from "../../../core/os/places.ts";
import { printWarnings } from "../../render/policy-warnings.ts";
import { print, printJson } from "../../render/terminal.ts";
import { defineCommand, JSON_OPTION } from "../command.ts";

export default defineCommand({
  usage: ["AGENT..."],
  details:
    "An agent is named as in `ambit log`. The freeze holds in every project and process that uses this state folder,\nand for the guards narrowed from the agent's. A call that is already running goes on.",
  examples: ["ambit freeze support", 'ambit freeze tenant-7 --reason "Too many refunds"'],
  options: { reason: { value: "TEXT", help: "Why, for `ambit unfreeze` to show" }, ...JSON_OPTION },
  run({ options, operands }) {
    if (operands.length === 0) throw new UsageError("Name an agent, as in: ambit freeze claude-code");
    const freezer = new Freezer(stateFolder(process.env));
    for (const agent of operands) freezer.freeze(agent, options.reason ?? `by ${loginName()}`);
    const unseen = operands.filter((agent) => latestRecords(stateFolder(process.env), { agent }, 1).length === 0);
    printWarnings(
      unseen.map((agent) => `The log has no call by "${agent}". Check the name with \`ambit log --last 20\`.`),
    );
    if (options.json) printJson({ frozen: freezer.frozenAgents() });
    else
      for (const agent of operands)
        print(printable(`${agent} is frozen. Lift it with: ambit unfreeze ${shellQuote(agent)}`));
    return 0;
  },
});
