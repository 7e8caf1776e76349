import { existsSync } from "node:fs";
import { join } from "node:path";
import { POLICY_NAME, policiesOf } from "../../../core/config/locations.ts";
import { forgetPolicy } from "../../../core/config/trust.ts";
import { UsageError } from "../../../core/model/errors.ts";
import { isWithin } from "../../../core/model/paths.ts";
import { listed, printable } from "../../../core/model/text.ts";
import { stopBackground } from "../../../core/state/background.ts";
import { HOST_NAMES, type HostName } from "../../../doors/hosts/host.ts";
import {
  guardedProjects,
  isGuarded,
  isProject,
  machineWidePolicy,
  releaseProject,
} from "../../../doors/hosts/scope.ts";
import { isTracked, planIncluding } from "../../../tools/setup/git-exclude.ts";
import { SetupJournal } from "../../../tools/setup/journal.ts";
import { unwrapServers } from "../../../tools/setup/mcp-wrap.ts";
import { EditPlan, type PlannedEdit } from "../../../tools/setup/plan.ts";
import { COPY } from "../../../tools/setup/policy-plan.ts";
import type { Site } from "../../../tools/setup/setup.ts";
import { SETUPS } from "../../../tools/setup/setups.ts";
import { siteAt } from "../../../tools/setup/site.ts";
import { mayApply, printEdits } from "../../render/setup-views.ts";
import { print } from "../../render/terminal.ts";
import { defineCommand } from "../command.ts";

export default defineCommand({
  usage: ["[--all] [--host NAME]… [--yes]"],
  details:
    "Stops guarding this project. The hooks serve every project, so they go with the last one, or with --all.\n" +
    "The policy goes too if it is as `ambit init` wrote it and git does not track it. The audit trail and undo data stay.",
  examples: ["ambit uninstall", "ambit uninstall --all --host codex --yes"],
  options: {
    all: { help: "Remove the hooks although other projects rely on them" },
    host: { value: "NAME", choices: HOST_NAMES, multiple: true, help: "Only from this host" },
    yes: { short: "y", help: "Make the changes without asking" },
  },
  async run({ options, operands }) {
    if (operands.length > 0) throw new UsageError(`Name a host with --host: ambit uninstall --host ${operands[0]}`);
    const site = siteAt(process.cwd(), process.env);
    const named = options.host as HostName[] | undefined;
    const others = options.all ? [] : othersGuarded(site);
    if (others.length === 0) return removeHooks(site, named, options.yes);

    const reliance = `The hooks also guard ${listed(others)}`;
    if (named || !isProject(site.project, site.env)) {
      throw new UsageError(`${reliance}. To remove them from every project, add --all.`);
    }
    print(printable(`${reliance}, so they stay. \`ambit uninstall --all\` removes them.`));
    return leaveProject(site, options.yes);
  },
});

function othersGuarded({ project, env }: Site): string[] {
  const others = guardedProjects(env).filter((each) => each !== project);
  const everywhere = machineWidePolicy(env);
  return everywhere ? [...others, `every folder (${everywhere})`] : others;
}

async function removeHooks(site: Site, named: readonly HostName[] | undefined, yes?: boolean): Promise<number> {
  const { stateFolder } = site.launcher;
  const hosts = named ?? HOST_NAMES;
  const plan = new EditPlan();
  const journal = new SetupJournal(stateFolder);
  if (!named) planRemovingPolicy(plan, journal, site);
  journal.planRestoring(plan, ({ owner }) => hosts.some((host) => host === owner));
  for (const host of hosts) {
    SETUPS[host].remove(plan, site);
    planUnwrapping(plan, host, site, "/");
  }

  printEdits(plan.edits);
  if (plan.edits.length === 0) {
    print("Ambit is in no agent's settings.");
    return 0;
  }
  if (!(await mayApply(yes))) return 1;
  journal.uninstall(plan.edits, () => true);
  if (!named) {
    forgetProject(site);
    await stopBackground(stateFolder);
  }
  print(`Done. Restart any agent that is running. The audit trail stays in ${printable(stateFolder)}.`);
  return 0;
}

async function leaveProject(site: Site, yes?: boolean): Promise<number> {
  const { project, env } = site;
  const plan = new EditPlan();
  const journal = new SetupJournal(site.launcher.stateFolder);
  const isInProject = ({ file }: PlannedEdit): boolean => isWithin(file, project);
  planRemovingPolicy(plan, journal, site);
  journal.planRestoring(plan, (edit) => !["policy", COPY].includes(edit.owner) && isInProject(edit));
  for (const host of HOST_NAMES) {
    SETUPS[host].release?.(plan, site);
    planUnwrapping(plan, host, site, project);
  }

  printEdits(plan.edits);
  print(printable(`Stop guarding ${project}`));
  if (!(await mayApply(yes))) return 1;
  journal.uninstall(plan.edits, (edit) => edit.owner === "policy" || isInProject(edit));
  forgetProject(site);
  const outcome = isGuarded(project, env)
    ? "A policy above this folder still guards it"
    : "New sessions here are not guarded";
  print(`Done. ${outcome}.`);
  return 0;
}

function planRemovingPolicy(plan: EditPlan, journal: SetupJournal, { project, env }: Site): void {
  const untracked = policiesOf(project, env).filter((policy) => !isTracked(policy, env));
  journal.planRestoring(plan, ({ file, owner }) => owner === "policy" && untracked.includes(file));
  planIncluding(plan, join(project, POLICY_NAME), env);
}

function planUnwrapping(plan: EditPlan, host: HostName, site: Site, within: string): void {
  for (const { file, after } of unwrapServers(host, { ...site, read: plan.read })) {
    if (isWithin(file, within)) plan.write(host, file, after);
  }
}

/** A policy that stays is still trusted, for `ambit run` and the library. */
function forgetProject({ project, env }: Site): void {
  for (const policy of policiesOf(project, env)) {
    if (existsSync(policy)) releaseProject(project, env);
    else forgetPolicy(policy, env);
  }
}
