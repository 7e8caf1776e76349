import { existsSync } from "node:fs";
import { dirname, relative } from "node:path";
import { structuredPatch } from "diff";
import { nearestPolicies, POLICY_NAME, projectOf } from "../../../core/config/locations.ts";
import { loadPolicy } from "../../../core/config/policy-loader.ts";
import {
  currentTexts,
  forgetPolicy,
  isTrusted,
  policyPath,
  trustedTexts,
  trustPolicy,
} from "../../../core/config/trust.ts";
import { messageOf, PolicyError, UsageError } from "../../../core/model/errors.ts";
import { printable, shellQuote } from "../../../core/model/text.ts";
import { applyEdit } from "../../../doors/settings/settings-file.ts";
import { idleRules } from "../../../tools/insight/warnings/idle-rules.ts";
import { isTracked, planExcluding } from "../../../tools/setup/git-exclude.ts";
import { EditPlan } from "../../../tools/setup/plan.ts";
import { printWarnings } from "../../render/policy-warnings.ts";
import { goneNotice } from "../../render/setup-views.ts";
import { askYesNo, paint, print, printError } from "../../render/terminal.ts";
import { defineCommand } from "../command.ts";

const WARNING_EFFORT = 20_000;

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
  usage: ["[FILE] [--yes]", "--forget [FILE] [--yes]"],
  details:
    "Until it is trusted, a project's policy can only tighten. When a trusted file changes or disappears, the content\nthat was last trusted stays in force, with the new file's tightenings. At a terminal, you are asked first.",
  examples: ["ambit trust", "ambit trust --yes", "ambit trust --forget"],
  options: {
    forget: { help: "Take a trusted policy out of force, such as one whose file is gone" },
    yes: { short: "y", help: "Do not ask" },
  },
  async run({ options, operands }) {
    const named = operands[0] ?? options.policy;
    const files = named ? [policyPath(named)] : nearestPolicies(".", process.env);
    if (files.length === 0)
      throw new UsageError(`There is no ${POLICY_NAME} here or above. Write one with \`ambit init\`.`);
    if (options.forget && files.length > 1) throw new UsageError(`Name the policy to forget: ${files.join(" or ")}.`);
    const confirm = async (question: string): Promise<boolean> =>
      options.yes || !process.stdin.isTTY || askYesNo(question);
    for (const file of files) {
      if (await (options.forget ? forget : trust)(file, confirm)) continue;
      printError("Nothing was changed.");
      return 1;
    }
    return 0;
  },
});

type Confirm = (question: string) => Promise<boolean>;

async function forget(file: string, confirm: Confirm): Promise<boolean> {
  if (!isTrusted(file, process.env)) throw new UsageError(`${file} is not trusted, so there is nothing to forget.`);
  if (!(await confirm(printable(`Take ${file} out of force?`)))) return false;
  forgetPolicy(file, process.env);
  print(
    printable(`${file} is no longer ${existsSync(file) ? "trusted: only its bans and questions count" : "in force"}.`),
  );
  return true;
}

async function trust(file: string, confirm: Confirm): Promise<boolean> {
  const { env } = process;
  const before = trustedTexts(file, env);
  if (before && !existsSync(file)) {
    print(printable(goneNotice(file, file)));
    return true;
  }
  const now = await currentTexts(file, env);
  const changed = Object.entries(now).filter(([path, text]) => before?.[path] !== text);
  for (const [path, text] of changed) print(changeLines(path, before?.[path] ?? "", text).join("\n"));
  printWarnings(await warningsOn(file));
  if (changed.length > 0) {
    if (!(await confirm("Put this in force?"))) return false;
    await trustPolicy(file, env, now);
  }
  print(printable(changed.length > 0 ? `Trusted ${file}.` : `${file} is trusted as it is.`));
  if (projectOf(file, env) === dirname(file)) keepFromGit(file);
  return true;
}

/** A mistake in another layer is no reason to withhold trust from this file. */
async function warningsOn(file: string): Promise<string[]> {
  const { env } = process;
  try {
    return idleRules(await loadPolicy({ policy: file, cwd: ".", env }), env, WARNING_EFFORT);
  } catch (error) {
    if (error instanceof PolicyError) return [error.message];
    throw error;
  }
}

function keepFromGit(file: string): void {
  const plan = new EditPlan();
  try {
    planExcluding(plan, file, process.env);
    for (const edit of plan.edits) applyEdit(edit);
  } catch (error) {
    printWarnings([`Git could not be told to leave ${file} alone: ${messageOf(error)}`]);
    return;
  }
  if (plan.edits.length === 0 || isTracked(file, process.env)) return;
  const add = `git add --force ${shellQuote(relative(".", file))}`;
  print(printable(`Git now ignores it, by ${plan.edits[0]?.file}. To commit it: ${add}`));
}
