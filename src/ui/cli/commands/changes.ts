import { relative } from "node:path";
import { UsageError } from "../../../core/model/errors.ts";
import { isWithin } from "../../../core/model/paths.ts";
import { printable } from "../../../core/model/text.ts";
import { folderHolding } from "../../../core/os/places.ts";
import type { Mask } from "../../../core/secrets/mask.ts";
import type { Comparison } from "../../../core/undo/comparison.ts";
import { changeLines, shownPath } from "../../render/changes-view.ts";
import { sessionLines, sessionListLines } from "../../render/session-view.ts";
import { print, printEach, printError, printJson } from "../../render/terminal.ts";
import { fileChangesOf, formOf, linesOf } from "../../review/file-changes.ts";
import { latestSession, sessionNamed } from "../../review/find-session.ts";
import { patchOf, whyNotInPatch } from "../../review/git-patch.ts";
import { Sessions } from "../../review/sessions.ts";
import type { SessionName } from "../../review/shapes.ts";
import { defineCommand, JSON_OPTION } from "../command.ts";
import { workingFolder } from "../working-folder.ts";

const SESSIONS_LISTED = 50;

export default defineCommand({
  usage: ["[--session NAME] [--summary] [--json]", "--list [--json]"],
  details:
    "By default it takes the session that was the last to change a file in this project.\n" +
    "Into a file or a pipe it writes a patch, which git apply -R takes back.",
  examples: ["ambit changes", "ambit changes --list", "ambit changes --session build-7 --summary"],
  options: {
    session: { value: "NAME", help: "The session to show" },
    summary: { help: "Show its files, commands, hosts and answers in place of the diff" },
    list: { help: `List the latest ${SESSIONS_LISTED} sessions, by project` },
    ...JSON_OPTION,
  },
  async run({ options, operands }) {
    if (operands.length > 0) throw new UsageError("Name a session like this: ambit changes --session NAME");
    const sessions = new Sessions(process.env, options.policy);
    if (options.list) return printList(sessions, options.json);
    const folder = workingFolder(options);
    const name =
      options.session === undefined
        ? latestSession(process.env, folder)
        : await sessionNamed(process.env, options.session, folder);
    if (options.json) printJson(await sessions.show(name));
    else if (options.summary) await printEach(sessionLines(await sessions.show(name)));
    else await printDiff(sessions, name);
    return 0;
  },
});

async function printList(sessions: Sessions, json = false): Promise<number> {
  const { sessions: listed, total } = await sessions.list({ count: SESSIONS_LISTED, isPatient: true });
  if (json) printJson(listed);
  else if (total === 0) print("No session is on record.");
  else await printEach(sessionListLines(listed));
  if (total > listed.length) printError(`Older sessions, which the console lists too: ${total - listed.length}.`);
  return 0;
}

async function printDiff(sessions: Sessions, name: SessionName): Promise<void> {
  const { comparisons, mask } = await sessions.changesOf(name);
  if (comparisons.length === 0) return printError(`No change of the session ${printable(name.session)} stands.`);
  if (!process.stdout.isTTY) return printEach(patchLines(comparisons, name.project, mask), "latin1");
  printError(`Session ${printable(name.session)}`);
  await printEach(
    changeLines(mask.inData(fileChangesOf(comparisons)), name.project, ({ hasDiff }, index) =>
      hasDiff && formOf(comparisons[index] as Comparison) === "text"
        ? linesOf(comparisons[index] as Comparison, mask)
        : [],
    ),
  );
}

/** Git reads a patch's paths from the top of the repository. */
function* patchLines(comparisons: readonly Comparison[], project: string, mask: Mask): Generator<string> {
  const top = folderHolding(".git", project) ?? project;
  for (const comparison of comparisons) {
    const { path, remark } = comparison;
    const why = isWithin(path, top) ? whyNotInPatch(comparison, mask) : "it lies outside the project";
    if (why) printError(`ambit: ${shownPath(path, project)} is not in the patch: ${why}.`);
    else {
      if (remark) printError(`ambit: ${shownPath(path, project)}: ${remark}.`);
      yield* patchOf(comparison, relative(top, path));
    }
  }
}
