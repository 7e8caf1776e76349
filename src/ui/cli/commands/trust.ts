import { structuredPatch } from "diff";
import { findPolicy, POLICY_NAME } from "../../../core/config/policy-loader.ts";
import { currentTexts, policyPath, trustedTexts, trustPolicy } from "../../../core/config/trust.ts";
import { UsageError } from "../../../core/model/errors.ts";
import { printable } from "../../../core/model/text.ts";
import { askYesNo, paint, print, printError } from "../../render/terminal.ts";
import { defineCommand } from "../command.ts";

function changeLines(path: string, before: string, after: string): string[] {
  const { hunks } = structuredPatch(path, path, before, after, "", "", { stripTrailingCr: true });
  const lines = hunks
    .flatMap((hunk) => [`@@ line ${hunk.newStart}`, ...hunk.lines])
    .filter((line) => !line.startsWith("\\"));
  const painted = (line: string): string =>
    paint(line.startsWith("+") ? "green" : line.startsWith("-") ? "red" : "dim", printable(line));
  return [paint("bold", printable(path)), ...lines.map(painted), ""];
}

export default defineCommand({
  usage: ["[FILE] [--yes]"],
  details:
    "Until it is trusted, a project's policy can only tighten. When a trusted file changes, the content that\nwas last trusted stays in force, with the new file's tightenings. At a terminal, you are asked first.",
  examples: ["ambit trust", "ambit trust --yes"],
  options: { yes: { short: "y", help: "Do not ask" } },
  async run({ options, operands }) {
    const named = operands[0] ?? options.policy ?? findPolicy(".");
    if (!named) throw new UsageError(`There is no ${POLICY_NAME} here or above. Write one with \`ambit init\`.`);
    const file = policyPath(named);
    const before = trustedTexts(file, process.env) ?? {};
    const now = await currentTexts(file, process.env);
    const changed = Object.entries(now).filter(([path, text]) => before[path] !== text);
    if (changed.length === 0) {
      print(`${printable(file)} is trusted as it is.`);
      return 0;
    }
    for (const [path, text] of changed) print(changeLines(path, before[path] ?? "", text).join("\n"));
    if (!options.yes && process.stdin.isTTY && !(await askYesNo("Put this in force?"))) {
      printError("Nothing was changed.");
      return 1;
    }
    await trustPolicy(file, process.env, now);
    print(`Trusted ${printable(file)}.`);
    return 0;
  },
});
