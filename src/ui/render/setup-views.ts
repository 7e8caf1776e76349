import { structuredPatch } from "diff";
import { UsageError } from "../../core/model/errors.ts";
import { printable, shellQuote } from "../../core/model/text.ts";
import { HOSTS } from "../../doors/hosts/hosts.ts";
import type { HostReport } from "../../tools/setup/inspect.ts";
import type { PlannedEdit } from "../../tools/setup/plan.ts";
import { askYesNo, paint, print } from "./terminal.ts";

const IF_HOOK_DIES: Readonly<Record<HostReport["ifHookDies"], string>> = {
  refuses: "If the hook dies or hangs, the call is refused.",
  runs: "If Ambit crashes or hangs, the call is refused. If the hook's own shell is killed, the call runs.",
  "runs after a timeout":
    "If the hook dies or Ambit hangs, the call is refused. If the hook's own shell hangs, it runs.",
};

/** Only the changed lines are shown: those around them may hold a key or a token. */
export function printEdits(edits: readonly PlannedEdit[]): void {
  for (const { file, before, after } of edits) {
    const verb = before === undefined ? "Create" : after === undefined ? "Remove" : "Change";
    print(paint("bold", `${verb} ${printable(file)}`));
    const { hunks } = structuredPatch(file, file, before ?? "", after ?? before ?? "", "", "", { context: 0 });
    for (const line of hunks.flatMap(({ lines }) => lines).filter((each) => !each.startsWith("\\"))) {
      print(paint(line.startsWith("+") ? "green" : "red", `  ${printable(line.replaceAll("\t", "  ").trimEnd())}`));
    }
    print();
  }
}

/** `missing` is `policy` itself, or a file that it extends. */
export function goneNotice(missing: string, policy: string): string {
  const back = missing === policy ? "`ambit init` writes it back, and " : "";
  return `${missing} is gone, and the content that was last trusted stays in force. ${back}\`ambit trust --forget ${shellQuote(policy)}\` ends that.`;
}

export async function mayApply(isConfirmed: boolean | undefined): Promise<boolean> {
  if (isConfirmed) return true;
  if (!process.stdin.isTTY) throw new UsageError("Nothing was changed. Add --yes to make these changes.");
  if (await askYesNo("Make these changes?")) return true;
  print("Nothing was changed.");
  return false;
}

/** `ifUnprobed` ends the sentence about a hook that is installed but was sent no probe. */
export function printHostReport(report: HostReport, ifUnprobed = "but was not tried"): void {
  const { host, installed, obeyed, gives, ifHookDies, problems, notes } = report;
  const title = HOSTS[host].title.padEnd(13);
  const detail = (text: string): void => print(`${" ".repeat(title.length)}${text}`);
  if (problems.length > 0) print(`${title}${paint("red", "not guarded")}`);
  else if (!installed) print(`${title}${paint("yellow", "not installed")}: run \`ambit init --host ${host}\``);
  else if (!obeyed) print(`${title}${paint("yellow", "installed")}, ${ifUnprobed}`);
  else {
    print(`${title}${paint("green", "guarded")}: the installed hook refused a probe`);
    detail(
      gives === "confined"
        ? "Commands are confined; its other tools are advisory."
        : "Advisory: there is no sandbox, so commands that Ambit cannot read are asked about.",
    );
    detail(IF_HOOK_DIES[ifHookDies]);
  }
  for (const problem of problems) detail(paint("red", printable(problem)));
  for (const note of notes) detail(paint("yellow", printable(note)));
}
