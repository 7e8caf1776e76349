import { accessSync, constants } from "node:fs";
import { Freezer } from "../../../core/alerts/freeze.ts";
import { Outbox } from "../../../core/alerts/outbox.ts";
import { type LoadOptions, loadPolicy } from "../../../core/config/policy-loader.ts";
import { missingFiles } from "../../../core/config/trust.ts";
import { messageOf, PolicyError } from "../../../core/model/errors.ts";
import { printable, shellQuote } from "../../../core/model/text.ts";
import { privateFolder } from "../../../core/os/places.ts";
import type { SandboxLevel } from "../../../core/sandbox/level.ts";
import { probeSandbox } from "../../../core/sandbox/probe.ts";
import { AUDIT_LOG } from "../../../core/state/layout.ts";
import { isGuarded } from "../../../doors/hosts/scope.ts";
import { hostsOnMachine } from "../../../tools/setup/setups.ts";
import { siteAt } from "../../../tools/setup/site.ts";
import { type Holding, holdingsOf } from "../../../tools/setup/state-folder.ts";
import { goneNotice, printHostReport } from "../../render/setup-views.ts";
import { sizeText } from "../../render/size.ts";
import { paint, print, printJson } from "../../render/terminal.ts";
import { defineCommand, JSON_OPTION } from "../command.ts";
import { proveWithProgress, TRIAL_OPTION } from "../prove-hosts.ts";

const LEVELS: Readonly<Record<SandboxLevel, string>> = {
  supervised: "commands are confined, and each change to a file is judged before it is made",
  snapshot: "commands are confined, and what they delete can be undone but is not prevented",
  none: "commands that Ambit cannot read are asked about",
};

const REFUSES_ALL = "and refuses every call until the policy is mended";
const LEFT_ALONE = "but leaves this folder alone. Guard it with `ambit init`";

interface StateReport {
  readonly frozen: readonly string[];
  readonly undelivered: readonly string[];
  readonly logProblem: string | undefined;
  readonly holdings: readonly Holding[];
}

interface PolicyReport {
  readonly files: readonly string[];
  readonly notices: readonly string[];
  readonly error?: string;
}

export default defineCommand({
  usage: ["[--no-trial] [--json]"],
  details:
    "Starts a real sandbox, sends each installed hook a call that it must refuse, and tries each agent on decoys, offline.\n" +
    "Exit status 1 if an installed hook, its trial or the log fails or another hook blocks commands, and 2 if the policy has a mistake.",
  examples: ["ambit doctor"],
  options: { ...TRIAL_OPTION, ...JSON_OPTION },
  async run({ options }) {
    const { env } = process;
    const cwd = process.cwd();
    const site = siteAt(cwd, env);
    const policy = await inspectPolicy({ policy: options.policy, cwd, env });
    const sandbox = await probeSandbox(env);
    const isInScope = isGuarded(cwd, env);
    // The installed hook knows nothing of --policy.
    const canProbe = isInScope && !(options.policy ? await inspectPolicy({ cwd, env }) : policy).error;
    const hosts = await proveWithProgress(hostsOnMachine(env), site, {
      level: sandbox.level,
      isGuarded: canProbe,
      skipsTrial: options["no-trial"] === true,
    });
    const { stateFolder } = site.launcher;
    const state = inspectState(stateFolder);

    if (options.json) printJson({ policy, sandbox, hosts, ...state, stateFolder });
    else {
      printSection("Policy", policy.files.join(", ") || "none in force", [...policy.notices, policy.error]);
      printSection("Sandbox", `${sandbox.level}: ${LEVELS[sandbox.level]}`, [
        sandbox.problem,
        sandbox.remedy,
        sandbox.remark,
      ]);
      printSection("State", stateFolder, [
        state.logProblem,
        ...state.frozen.map(
          (agent) => `${agent} is frozen. Let it work again with \`ambit unfreeze ${shellQuote(agent)}\`.`,
        ),
        ...state.undelivered.map((problem) => `An alert could not be sent: ${problem}`),
      ]);
      printHoldings(state.holdings);
      if (hosts.length === 0) printSection("Agents", "none was found", []);
      for (const report of hosts) printHostReport(report, isInScope ? REFUSES_ALL : LEFT_ALONE);
    }
    if (policy.error) return 2;
    return state.logProblem || hosts.some(({ problems, unvouched }) => problems.length + unvouched.length > 0) ? 1 : 0;
  },
});

async function inspectPolicy(options: LoadOptions): Promise<PolicyReport> {
  try {
    const { files, notices } = await loadPolicy(options);
    const gone = files.flatMap((file) => missingFiles(file, options.env).map((missing) => goneNotice(missing, file)));
    return { files, notices: [...notices, ...gone] };
  } catch (error) {
    if (error instanceof PolicyError) return { files: [], notices: [], error: error.message };
    throw error;
  }
}

function inspectState(stateFolder: string): StateReport {
  return {
    frozen: new Freezer(stateFolder).frozenAgents().map(({ agent }) => agent),
    undelivered: Outbox.undelivered(stateFolder).map(({ problem }) => problem),
    logProblem: logProblemIn(stateFolder),
    holdings: holdingsOf(stateFolder),
  };
}

function logProblemIn(stateFolder: string): string | undefined {
  try {
    accessSync(privateFolder(stateFolder, AUDIT_LOG.path), constants.W_OK);
    return undefined;
  } catch (error) {
    return `The audit trail cannot be written, so every call is refused: ${messageOf(error)}`;
  }
}

function printHoldings(holdings: readonly Holding[]): void {
  for (const { kind, bytes, isPrunable } of holdings) {
    const remedy = isPrunable ? paint("dim", " (`ambit prune` frees what no session uses)") : "";
    print(`${"".padEnd(13)}${sizeText(bytes).padStart(6)}  ${kind}${remedy}`);
  }
}

function printSection(title: string, summary: string, remarks: readonly (string | undefined)[]): void {
  print(`${title.padEnd(13)}${printable(summary)}`);
  for (const line of remarks.flatMap((remark) => remark?.split("\n") ?? [])) {
    print(`${"".padEnd(13)}${paint("yellow", printable(line))}`);
  }
}
