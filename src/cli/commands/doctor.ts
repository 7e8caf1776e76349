import { Freezer } from "../../alerts/freeze.ts";
import { Outbox } from "../../alerts/outbox.ts";
import { inspectHost } from "../../hosts/setup/inspect.ts";
import { hostsOnMachine } from "../../hosts/setup/setups.ts";
import { siteAt } from "../../hosts/setup/site.ts";
import { PolicyError } from "../../model/errors.ts";
import { printable } from "../../model/text.ts";
import type { SandboxLevel } from "../../sandbox/level.ts";
import { probeSandbox } from "../../sandbox/probe.ts";
import { type LoadOptions, loadPolicy } from "../../system/policy-loader.ts";
import { defineCommand, JSON_OPTION } from "../command.ts";
import { printHostReport } from "../setup-views.ts";
import { paint, print, printJson } from "../terminal.ts";

const LEVELS: Readonly<Record<SandboxLevel, string>> = {
  staged: "commands are confined, and their changes are judged before they land",
  snapshot: "commands are confined, and what they delete can be undone but is not prevented",
  none: "commands that Ambit cannot read are asked about",
};

interface PolicyReport {
  readonly files: readonly string[];
  readonly notices: readonly string[];
  readonly error?: string;
}

export default defineCommand({
  usage: ["[--json]"],
  details:
    "Starts a real sandbox, and sends each installed hook a call that it must refuse.\n" +
    "Exit status 1 if an installed hook does not work, and 2 if the policy has a mistake.",
  examples: ["ambit doctor"],
  options: JSON_OPTION,
  async run({ options }) {
    const { env } = process;
    const cwd = process.cwd();
    const site = siteAt(cwd, env);
    const policy = await inspectPolicy({ policy: options.policy, cwd, env });
    const sandbox = await probeSandbox(env);
    const isGuarded = (options.policy ? await inspectPolicy({ cwd, env }) : policy).files.length > 0;
    const hosts = await Promise.all(
      hostsOnMachine(env).map((host) => inspectHost(host, site, sandbox.level, isGuarded)),
    );
    const { stateFolder } = site.launcher;
    const frozen = new Freezer(stateFolder).frozenAgents().map(({ agent }) => agent);
    const undelivered = Outbox.all(stateFolder).flatMap((outbox) => outbox.backlog()?.problem ?? []);

    if (options.json) printJson({ policy, sandbox, hosts, frozen, undelivered, stateFolder });
    else {
      printSection("Policy", policy.files.join(", ") || "none in force", [...policy.notices, policy.error]);
      printSection("Sandbox", `${sandbox.level}: ${LEVELS[sandbox.level]}`, [sandbox.problem, sandbox.remedy]);
      printSection("State", stateFolder, [
        ...frozen.map((agent) => `${agent} is frozen. Let it work again with \`ambit unfreeze\`.`),
        ...undelivered.map((problem) => `An alert could not be sent: ${problem}`),
      ]);
      if (hosts.length === 0) printSection("Agents", "none was found", []);
      for (const report of hosts) printHostReport(report);
    }
    if (policy.error) return 2;
    return hosts.some(({ problems }) => problems.length > 0) ? 1 : 0;
  },
});

async function inspectPolicy(options: LoadOptions): Promise<PolicyReport> {
  try {
    const { files, notices } = await loadPolicy(options);
    return { files, notices };
  } catch (error) {
    if (error instanceof PolicyError) return { files: [], notices: [], error: error.message };
    throw error;
  }
}

function printSection(title: string, summary: string, remarks: readonly (string | undefined)[]): void {
  print(`${title.padEnd(13)}${printable(summary)}`);
  for (const line of remarks.flatMap((remark) => remark?.split("\n") ?? [])) {
    print(`${"".padEnd(13)}${paint("yellow", printable(line))}`);
  }
}
