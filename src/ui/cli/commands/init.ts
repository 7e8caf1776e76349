import { remember } from "../../../core/approvals/remembered.ts";
import { loadPolicy } from "../../../core/config/policy-loader.ts";
import { forgetPolicy, trustPolicy } from "../../../core/config/trust.ts";
import { UsageError } from "../../../core/model/errors.ts";
import { listed, printable } from "../../../core/model/text.ts";
import { AMBIT_SCRIPT, type Environment } from "../../../core/os/places.ts";
import { findOnPath, systemProgram } from "../../../core/os/programs.ts";
import { probeSandbox } from "../../../core/sandbox/probe.ts";
import type { SandboxSupport } from "../../../core/sandbox/trial.ts";
import { HOST_NAMES, type HostName } from "../../../doors/hosts/host.ts";
import { guardProject, isGuarded } from "../../../doors/hosts/scope.ts";
import { appArmorScript, runAsRoot } from "../../../tools/setup/apparmor.ts";
import { SetupJournal } from "../../../tools/setup/journal.ts";
import { wrapServers } from "../../../tools/setup/mcp-wrap.ts";
import type { Need } from "../../../tools/setup/needs/need.ts";
import { EditPlan } from "../../../tools/setup/plan.ts";
import { planPolicy } from "../../../tools/setup/policy-plan.ts";
import type { Site } from "../../../tools/setup/setup.ts";
import { hostsOnMachine, SETUPS } from "../../../tools/setup/setups.ts";
import { siteAt } from "../../../tools/setup/site.ts";
import { unvouchedHooks } from "../../../tools/setup/vouching.ts";
import { mayApply, printEditSummary, printEdits, printHostReport } from "../../render/setup-views.ts";
import { askYesNo, paint, print } from "../../render/terminal.ts";
import { defineCommand } from "../command.ts";
import { proveWithProgress, TRIAL_OPTION } from "../prove-hosts.ts";

export default defineCommand({
  usage: ["[--host NAME]… [--outside] [--wrap-mcp] [--no-trial] [--yes]"],
  details:
    "Shows every change first. With --policy, the new ambit.yaml extends that file in place of the coding preset.\n" +
    "It proposes the lines that the project's files call for. Only a yes to each grants it: --yes leaves them commented out.\n" +
    "It ends by trying each installed agent on decoys, offline. Exit status 1 if a hook or its trial fails.",
  examples: ["ambit init", "ambit init --outside", "ambit init --host claude-code --host codex --yes"],
  options: {
    host: { value: "NAME", choices: HOST_NAMES, multiple: true, help: "Guard this host, in place of those found" },
    outside: { help: "Keep the policy outside the project, under ~/.config/ambit/projects" },
    "wrap-mcp": { help: "Also start the hosts' local MCP servers through `ambit mcp`" },
    ...TRIAL_OPTION,
    yes: { short: "y", help: "Make the changes without asking" },
  },
  async run({ options, operands }) {
    if (operands.length > 0) throw new UsageError(`Name a host with --host: ambit init --host ${operands[0]}`);
    const { env } = process;
    const site = siteAt(process.cwd(), env);
    const hosts = [...new Set((options.host as HostName[] | undefined) ?? hostsOnMachine(env))];
    const plan = new EditPlan();
    const policy = await planPolicy(plan, site, {
      named: options.policy,
      isOutside: options.outside === true,
      choose: async (needs) => (options.yes ? [] : askAboutNeeds(needs)),
    });
    for (const host of hosts) await SETUPS[host].install(plan, site);
    const unwrapped = await offerWrapping(plan, hosts, site, options["wrap-mcp"] || (options.yes ? false : undefined));

    printEdits(plan.edits);
    printEditSummary(plan.edits);
    if (hosts.length === 0)
      print(paint("yellow", `No coding agent was found. Name one with --host: ${listed(HOST_NAMES, "or")}.`));
    if (plan.edits.length === 0)
      print(isGuarded(site.project, env) ? "Nothing needs to change." : "The hooks apply to this project again.");
    else if (await mayApply(options.yes)) new SetupJournal(site.launcher.stateFolder).install(plan.edits);
    else return 1;
    if (policy.toTrust) await trustPolicy(policy.toTrust, env);
    if (policy.toForget) forgetPolicy(policy.toForget, env);
    guardProject(site.project, env);

    const { level, problem, remedy } = await offerAppArmor(await probeSandbox(env), env, !options.yes);
    if (!options.yes && level !== "none") await offerVouching(hosts, site);
    const reports = await proveWithProgress(hosts, site, {
      level,
      isGuarded: true,
      skipsTrial: options["no-trial"] === true,
    });
    for (const report of reports) printHostReport(report);
    const remarks = [
      ...(await loadPolicy({ cwd: site.project, env })).notices,
      ...policy.remarks,
      problem && `${problem} ${remedy}`,
      unwrapped.length > 0 && `To confine the MCP servers ${listed(unwrapped)} too, add --wrap-mcp.`,
    ];
    for (const remark of remarks) if (remark) print(paint("yellow", printable(remark)));
    if (hosts.length > 0) print("\nRestart any agent that is running. `ambit log` shows what it then does.");
    return reports.every(({ obeyed }) => obeyed) ? 0 : 1;
  },
});

/** A repository must not grant itself anything, so each line takes its own yes at a terminal. */
async function askAboutNeeds(needs: readonly Need[]): Promise<Need[]> {
  const granted: Need[] = [];
  for (const need of needs) {
    if (await askYesNo(`Add ${paint("bold", need.text)} to ${need.section}.${need.op} (${need.why})?`))
      granted.push(need);
  }
  return granted;
}

/** A yes is remembered for this project, as by `ambit approve --remember`. */
async function offerVouching(hosts: readonly HostName[], site: Site): Promise<void> {
  for (const host of hosts) {
    // The host's report names whatever fails here.
    for (const { shown, tool, isDenied, project } of await unvouchedHooks(host, site).catch(() => [])) {
      const question = `The hook ${shown} could take the sandbox off a command, so none runs. Do you vouch that it never changes commands?`;
      if (!isDenied && (await askYesNo(printable(question))))
        remember(site.launcher.stateFolder, project, { op: "tool", match: tool });
    }
  }
}

/** Gives what the machine has afterwards. Nothing runs as root without a yes at a terminal. */
async function offerAppArmor(support: SandboxSupport, env: Environment, mayAsk: boolean): Promise<SandboxSupport> {
  const script = appArmorScript(support, findOnPath("bwrap", env));
  if (!script) return support;
  print(
    `AppArmor keeps the sandbox from starting. Run as root, this lets bubblewrap make user namespaces, for every user:\n\n${script}\n`,
  );
  const sudo = systemProgram("sudo", env);
  const isTaken = mayAsk && sudo && (await askYesNo("Run it with sudo?")) && runAsRoot(script, sudo);
  return isTaken ? probeSandbox(env) : support;
}

/** Gives the servers that stay unwrapped. With `isWanted` undefined, the person is asked. */
async function offerWrapping(
  plan: EditPlan,
  hosts: readonly HostName[],
  site: Site,
  isWanted?: boolean,
): Promise<string[]> {
  const options = { ...site, launcher: [site.launcher.node, AMBIT_SCRIPT], read: plan.read };
  const servers = [...new Set(hosts.flatMap((host) => wrapServers(host, options).flatMap((edit) => edit.servers)))];
  const question = printable(`Also confine the MCP servers ${listed(servers)}, by starting them through Ambit?`);
  if (servers.length === 0 || !(isWanted ?? (await askYesNo(question)))) return servers;
  for (const host of hosts) for (const { file, after } of wrapServers(host, options)) plan.write(host, file, after);
  return [];
}
