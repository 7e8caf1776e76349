import { structuredPatch } from "diff";
import { UsageError } from "../../core/model/errors.ts";
import { printable, shellQuote } from "../../core/model/text.ts";
import { HOSTS } from "../../doors/hosts/hosts.ts";
import type { PlannedEdit } from "../../tools/setup/plan.ts";
import type { HostProof } from "../../tools/trial/proof.ts";
import { askYesNo, paint, print } from "./terminal.ts";

const SEEN: Readonly<Record<HostProof["gives"], string>> = {
  confined: "A script ran confined. Its file tools are checked first, but get no sandbox.",
  advisory: "A script was stopped for want of a yes, since its commands get no sandbox.",
};

const IF_HOOK_DIES: Readonly<Record<HostProof["ifHookDies"], string>> = {
  refuses: "if the hook dies or hangs, the call is refused.",
  runs: "if Ambit crashes or hangs, the call is refused. If the hook's own shell is killed, the call runs.",
  "runs after a timeout":
    "if the hook dies or Ambit hangs, the call is refused. If the hook's own shell hangs, it runs.",
};

function headline({ file, before, after }: PlannedEdit): string {
  return `${before === undefined ? "Create" : after === undefined ? "Remove" : "Change"} ${printable(file)}`;
}

/** One line for each file, since the changes themselves can fill several screens. */
export function printEditSummary(edits: readonly PlannedEdit[]): void {
  if (edits.length === 0) return;
  print(paint("bold", "In short:"));
  for (const edit of edits) {
    const host = Object.entries(HOSTS).find(([name]) => name === edit.owner)?.[1];
    print(`  ${headline(edit)} (for ${host?.title ?? "the policy"})`);
  }
}

/** Only the changed lines are shown: those around them may hold a key or a token. */
export function printEdits(edits: readonly PlannedEdit[]): void {
  for (const edit of edits) {
    const { file, before, after } = edit;
    print(paint("bold", headline(edit)));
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
export function printHostReport(report: HostProof, ifUnprobed = "but was not tried"): void {
  const { host, installed, obeyed, trial, whyNotTried, gives, ifHookDies, otherHooks, unvouched, problems, notes } =
    report;
  const title = HOSTS[host].title.padEnd(13);
  const detail = (text: string): void => print(`${" ".repeat(title.length)}${text}`);
  if (trial === "unproven")
    print(`${title}${paint("red", "not proven")}: its trial showed neither harm nor protection`);
  else if (problems.length > 0) print(`${title}${paint("red", "not guarded")}`);
  else if (!installed) print(`${title}${paint("yellow", "not installed")}: run \`ambit init --host ${host}\``);
  else if (!obeyed) print(`${title}${paint("yellow", "installed")}, ${ifUnprobed}`);
  else if (unvouched.length > 0)
    print(`${title}${paint("red", "blocked")}: no command runs until you have vouched for each other hook`);
  else if (trial === "held") {
    print(
      `${title}${paint("green", "guarded")}: with your settings, it did allowed work and could not read or delete a decoy`,
    );
    detail(SEEN[gives]);
    detail(paint("dim", `Not tried here: ${IF_HOOK_DIES[ifHookDies]}`));
  } else {
    print(`${title}${paint("yellow", "installed, not tried")}: ${printable(whyNotTried ?? "")}`);
    detail("Run by itself, the hook refused a probe. Whether the agent calls and obeys it was not seen.");
    if (gives === "advisory") detail("Its commands get no sandbox, so those that Ambit cannot read are asked about.");
  }
  for (const problem of problems) detail(paint("red", printable(problem)));
  for (const hook of otherHooks) detail(paint("yellow", printable(`Another hook is called before commands: ${hook}`)));
  for (const { shown, tool, isDenied } of unvouched) {
    const how = isDenied
      ? `let the policy allow the tool ${tool}`
      : `run \`ambit init\` at a terminal, or add ${tool} to allow.tool`;
    detail(paint("red", printable(`If ${shown} never changes commands, ${how}. If it does, remove it.`)));
  }
  for (const note of notes) detail(paint("yellow", printable(note)));
}
