import { Freezer } from "../../../core/alerts/freeze.ts";
import { AmbitError, UsageError } from "../../../core/model/errors.ts";
import { printable, suggestion } from "../../../core/model/text.ts";
import { stateFolder } from "../../../core/os/places.ts";
import { print, printJson } from "../../render/terminal.ts";
import { defineCommand, JSON_OPTION } from "../command.ts";

export default defineCommand({
  usage: ["", "AGENT...", "--all"],
  details: "Without a name, it lists the agents that are frozen.",
  examples: ["ambit unfreeze", "ambit unfreeze build-01"],
  options: { all: { help: "Lift every freeze" }, ...JSON_OPTION },
  run({ options, operands }) {
    if (options.all && operands.length > 0) throw new UsageError("Give names or --all, not both.");
    const freezer = new Freezer(stateFolder(process.env));
    const frozen = freezer.frozenAgents();
    const names = frozen.map(({ agent }) => agent);
    const stranger = operands.find((agent) => !names.includes(agent));
    if (stranger !== undefined) {
      throw new AmbitError(
        `"${stranger}" is not frozen. ${names.length > 0 ? suggestion(stranger, names) : "No agent is."}`,
      );
    }

    const lifted = options.all ? names : operands;
    for (const agent of lifted) freezer.unfreeze(agent);
    if (options.json) printJson({ unfrozen: lifted, frozen: freezer.frozenAgents() });
    else if (frozen.length === 0) print("No agent is frozen.");
    else if (lifted.length > 0) for (const agent of lifted) print(`${printable(agent)} can work again.`);
    else {
      for (const { agent, since, reason } of frozen) print(printable(`${agent}  frozen at ${since}: ${reason}`));
      print("\nSee what it tried with ambit log --agent AGENT, and lift it with ambit unfreeze AGENT.");
    }
    return 0;
  },
});
