import { UsageError } from "../../../core/model/errors.ts";
import { stateFolder } from "../../../core/os/places.ts";
import { pruneState } from "../../../tools/setup/state-folder.ts";
import { sizeText } from "../../render/size.ts";
import { print, printJson } from "../../render/terminal.ts";
import { defineCommand, JSON_OPTION } from "../command.ts";

export default defineCommand({
  usage: ["[--json]"],
  details:
    "Removes the sandbox's package caches, private homes and leftover temp folders, except those that a live session uses.\n" +
    "The audit trail, keys, undo data, approvals and trust stay. `ambit doctor` shows the size of each.",
  examples: ["ambit prune"],
  options: JSON_OPTION,
  run({ options, operands }) {
    if (operands.length > 0) throw new UsageError("ambit prune takes no names: it removes all that is safe to lose.");
    const pruned = pruneState(stateFolder(process.env));
    if (options.json) printJson(pruned);
    else {
      print(`Freed ${sizeText(pruned.freedBytes)}.`);
      if (pruned.inUseBytes > 0)
        print(
          `Live sessions use ${sizeText(pruned.inUseBytes)} more. \`ambit stop\` ends those of hooks and \`ambit run\`.`,
        );
    }
    return 0;
  },
});
