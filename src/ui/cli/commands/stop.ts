import { endSessionAnswers } from "../../../core/approvals/session-answers.ts";
import { UsageError } from "../../../core/model/errors.ts";
import { listed, printable } from "../../../core/model/text.ts";
import { stateFolder } from "../../../core/os/places.ts";
import { stopBackground } from "../../../core/state/background.ts";
import { print, printJson } from "../../render/terminal.ts";
import { defineCommand, JSON_OPTION } from "../command.ts";

export default defineCommand({
  usage: ["[--json]"],
  details:
    "Servers that confined commands left running end too, and so does each yes for a session. Ambit starts what it needs again on the next call.",
  examples: ["ambit stop"],
  options: JSON_OPTION,
  async run({ options, operands }) {
    if (operands.length > 0) throw new UsageError("ambit stop takes no names: it ends every background process.");
    const stopped = await stopBackground(stateFolder(process.env));
    endSessionAnswers(stateFolder(process.env));
    if (options.json) printJson({ stopped });
    else print(stopped.length > 0 ? printable(`Stopped: ${listed(stopped)}.`) : "Nothing was running.");
    return 0;
  },
});
