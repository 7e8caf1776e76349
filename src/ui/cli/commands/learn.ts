import { printable } from "../../../core/model/text.ts";
import { learn } from "../../../tools/insight/learn/learn.ts";
import { proposalYaml } from "../../../tools/insight/learn/yaml.ts";
import { print, printError, printJson } from "../../render/terminal.ts";
import { defineCommand, JSON_OPTION } from "../command.ts";
import { changeLines, HISTORY_OPTIONS, historyLine, withHistory } from "../history-view.ts";

const NOTHING = "There is nothing to learn from. Let an agent work in this project first, or name a transcript.";
const NEXT = "Save the proposal in the project, then try it with `ambit replay --policy FILE` and `ambit diff`.";

export default defineCommand({
  usage: ["[options] [TRANSCRIPT…]"],
  details:
    "Reads this project's audit trail and its Claude Code and Codex transcripts, or only the transcripts named.\n" +
    "Prints a policy and writes nothing. Exits with 1 if no call passed.",
  examples: ["ambit learn > proposed.yaml", "ambit learn --since 30d --agent claude-code"],
  options: {
    ...HISTORY_OPTIONS,
    approved: { help: "Also allow what a person approved, which widens the policy" },
    ...JSON_OPTION,
  },
  async run(invocation) {
    const { policy, approved, json } = invocation.options;
    const proposal = await withHistory(invocation, (chosen) =>
      learn({ ...chosen, policy, approved, cwd: process.cwd() }),
    );
    for (const notice of proposal.notices) printError(printable(notice));
    printError(historyLine(proposal.history, proposal.project));
    if (proposal.passed === 0) {
      printError(NOTHING);
      return 1;
    }
    if (json) printJson(proposal);
    else {
      print(proposalYaml(proposal));
      const stopped = changeLines(proposal.unguarded.changes, ({ to }) =>
        to === "deny" ? "Ambit would have refused" : "Ambit would have asked about",
      );
      printError([...stopped, "", NEXT].join("\n"));
    }
    return 0;
  },
});
