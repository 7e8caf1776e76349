import { existsSync, rmSync } from "node:fs";
import { join } from "node:path";
import { HOST_NAMES, type HostName } from "../../hosts/host.ts";
import { SetupJournal } from "../../hosts/setup/journal.ts";
import { Plan } from "../../hosts/setup/plan.ts";
import { SETUPS } from "../../hosts/setup/setups.ts";
import { siteAt } from "../../hosts/setup/site.ts";
import { unwrapServers } from "../../mcp/wrap.ts";
import { UsageError } from "../../model/errors.ts";
import { printable } from "../../model/text.ts";
import { stopBackground } from "../../system/background.ts";
import { uncommittedFiles } from "../../system/git.ts";
import { POLICY_NAME } from "../../system/policy-loader.ts";
import { trustRecordPath } from "../../system/trust.ts";
import { defineCommand } from "../command.ts";
import { mayApply, printEdits } from "../setup-views.ts";
import { print } from "../terminal.ts";

export default defineCommand({
  usage: ["[--host NAME]… [--yes]"],
  details:
    "Hooks are removed for all projects. This project's policy goes too if it is as `ambit init` wrote it and\n" +
    "was never committed. The audit trail and undo data stay.",
  examples: ["ambit uninstall", "ambit uninstall --host codex --yes"],
  options: {
    host: { value: "NAME", choices: HOST_NAMES, multiple: true, help: "Only from this host" },
    yes: { short: "y", help: "Make the changes without asking" },
  },
  async run({ options, operands }) {
    if (operands.length > 0) throw new UsageError(`Name a host with --host: ambit uninstall --host ${operands[0]}`);
    const { env } = process;
    const site = siteAt(process.cwd(), env);
    const { stateFolder } = site.launcher;
    const hosts: readonly string[] = options.host ?? HOST_NAMES;
    const policyFile = join(site.project, POLICY_NAME);
    const takesPolicy = !options.host && (uncommittedFiles(site.project, env)?.has(policyFile) ?? true);

    const plan = new Plan();
    const journal = new SetupJournal(stateFolder);
    journal.planRestoring(plan, ({ owner, file }) => (file === policyFile ? takesPolicy : hosts.includes(owner)));
    for (const host of hosts as HostName[]) {
      SETUPS[host].remove(plan, site);
      for (const { file, after } of unwrapServers(host, { ...site, read: plan.read })) plan.write(host, file, after);
    }

    printEdits(plan.edits);
    if (plan.edits.length === 0) {
      print("Ambit is in no agent's settings.");
      return 0;
    }
    if (!(await mayApply(options.yes))) return 1;
    journal.uninstall(plan.edits);
    if (!existsSync(policyFile)) rmSync(trustRecordPath(policyFile, env), { force: true });
    if (!options.host) await stopBackground(stateFolder);
    print(`Done. Restart any agent that is running. The audit trail stays in ${printable(stateFolder)}.`);
    return 0;
  },
});
