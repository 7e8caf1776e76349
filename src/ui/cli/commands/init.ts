import { join, relative, resolve } from "node:path";
import { loadPolicy, POLICY_NAME } from "../../../core/config/policy-loader.ts";
import { policyPath, trustPolicy } from "../../../core/config/trust.ts";
import { UsageError } from "../../../core/model/errors.ts";
import { listed, printable } from "../../../core/model/text.ts";
import { AMBIT_SCRIPT, homeFolder } from "../../../core/os/places.ts";
import { realPath } from "../../../core/os/resolve.ts";
import { probeSandbox } from "../../../core/sandbox/probe.ts";
import { HOST_NAMES, type HostName } from "../../../doors/hosts/host.ts";
import { guardProject, isGuarded } from "../../../doors/hosts/scope.ts";
import { inspectHost } from "../../../tools/setup/inspect.ts";
import { SetupJournal } from "../../../tools/setup/journal.ts";
import { wrapServers } from "../../../tools/setup/mcp-wrap.ts";
import { EditPlan } from "../../../tools/setup/plan.ts";
import type { Site } from "../../../tools/setup/setup.ts";
import { hostsOnMachine, SETUPS } from "../../../tools/setup/setups.ts";
import { siteAt } from "../../../tools/setup/site.ts";
import { starterPolicy } from "../../../tools/setup/starter-policy.ts";
import { mayApply, printEdits, printHostReport } from "../../render/setup-views.ts";
import { askYesNo, paint, print } from "../../render/terminal.ts";
import { defineCommand } from "../command.ts";

export default defineCommand({
  usage: ["[--host NAME]… [--wrap-mcp] [--yes]"],
  details:
    "Shows every change first. With --policy, the new ambit.yaml extends that file in place of the coding preset.\n" +
    "Exit status 1 if a hook does not refuse the closing probe.",
  examples: ["ambit init", "ambit init --host claude-code --host codex --yes"],
  options: {
    host: { value: "NAME", choices: HOST_NAMES, multiple: true, help: "Guard this host, in place of those found" },
    "wrap-mcp": { help: "Also start the hosts' local MCP servers through `ambit mcp`" },
    yes: { short: "y", help: "Make the changes without asking" },
  },
  async run({ options, operands }) {
    if (operands.length > 0) throw new UsageError(`Name a host with --host: ambit init --host ${operands[0]}`);
    const { env } = process;
    const site = siteAt(process.cwd(), env);
    const hosts = [...new Set((options.host as HostName[] | undefined) ?? hostsOnMachine(env))];
    const plan = new EditPlan();
    const policyFile = join(site.project, POLICY_NAME);
    const isOurs = await planPolicy(plan, policyFile, options.policy, site);
    for (const host of hosts) await SETUPS[host].install(plan, site);
    const unwrapped = await offerWrapping(plan, hosts, site, options["wrap-mcp"] || (options.yes ? false : undefined));

    printEdits(plan.edits);
    if (hosts.length === 0)
      print(paint("yellow", `No coding agent was found. Name one with --host: ${listed(HOST_NAMES, "or")}.`));
    if (plan.edits.length === 0)
      print(isGuarded(site.project, env) ? "Nothing needs to change." : "This project is guarded again.");
    else if (await mayApply(options.yes)) new SetupJournal(site.launcher.stateFolder).install(plan.edits);
    else return 1;
    if (isOurs) await trustPolicy(policyFile, env);
    guardProject(site.project, env);

    const { level, problem, remedy } = await probeSandbox(env);
    const reports = await Promise.all(hosts.map((host) => inspectHost(host, site, level, true)));
    for (const report of reports) printHostReport(report);
    const remarks = [
      ...(await loadPolicy({ cwd: site.project, env })).notices,
      problem && `${problem} ${remedy}`,
      unwrapped.length > 0 && `To confine the MCP servers ${listed(unwrapped)} too, add --wrap-mcp.`,
    ];
    for (const remark of remarks) if (remark) print(paint("yellow", printable(remark)));
    if (hosts.length > 0) print("\nRestart any agent that is running. `ambit log` shows what it then does.");
    return reports.every(({ obeyed }) => obeyed) ? 0 : 1;
  },
});

/** Says whether the policy is one to trust: written here, or named by the person. One that came with a clone is not. */
async function planPolicy(
  plan: EditPlan,
  file: string,
  named: string | undefined,
  { project, env }: Site,
): Promise<boolean> {
  const base = named && policyPath(resolve(named));
  if (plan.read(file) !== undefined) {
    if (base && base !== file) throw new UsageError(`${file} is there already. Add ${named} to its "extends".`);
    await loadPolicy({ policy: base, cwd: project, env });
    return base === file;
  }
  if (project === "/" || project === realPath(homeFolder(env))) {
    throw new UsageError(`A policy in ${project} would open all of it to agents. Run \`ambit init\` in a project.`);
  }
  if (base) await loadPolicy({ policy: base, cwd: project, env });
  plan.write("policy", file, starterPolicy(project, base && `./${relative(project, base)}`));
  return true;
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
