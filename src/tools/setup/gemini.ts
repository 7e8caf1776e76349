import { dirname, join } from "node:path";
import { parse, stringify } from "smol-toml";
import { isWithin } from "../../core/model/paths.ts";
import { realPath } from "../../core/os/resolve.ts";
import { valueAt } from "../../doors/hosts/fields.ts";
import { hookFile, hostFolder } from "../../doors/hosts/folders.ts";
import { GEMINI_APPROVALS } from "../../doors/hosts/own-rules/gemini.ts";
import { commandLine, rewrittenPrefixes } from "../../doors/hosts/rewrite.ts";
import { readSettings } from "../../doors/hosts/settings.ts";
import { claudeStylePayload, switchedOffIn } from "./claude-style.ts";
import { HOST_TIMEOUT_SECONDS } from "./hook-command.ts";
import { jsonHooks } from "./json-hooks.ts";
import type { EditPlan } from "./plan.ts";
import type { HostSetup, Site } from "./setup.ts";

const HEADING = `# Written by \`ambit init\`. Gemini does not ask again about commands that Ambit's hook has passed, or about
# edits in guarded projects. Any rule of yours with a priority above 0 comes first.
`;

const hooks = jsonHooks("gemini", {
  isGrouped: true,
  entries: (command, atTurnEnd) => ({
    BeforeTool: { type: "command", name: "ambit", command, timeout: HOST_TIMEOUT_SECONDS * 1000 },
    AfterAgent: { type: "command", name: "ambit", command: atTurnEnd, timeout: HOST_TIMEOUT_SECONDS * 1000 },
  }),
});
const approvalsFile = ({ env }: Site): string => join(hostFolder("gemini", env), "policies", GEMINI_APPROVALS);

export const geminiSetup: HostSetup = {
  programs: ["gemini"],
  ifHookDies: "runs",
  installedCommand: hooks.installedCommand,
  runsHooksIn: trustsProject,
  readingPayload: claudeStylePayload("BeforeTool", "read_file", "file_path"),

  // A hook's yes does not spare Gemini's own prompt. Only a rule of its policy does.
  async install(plan, site) {
    hooks.install(plan, site);
    // Where the hook does not run, the prompt is all that stands before an edit.
    const added = (await trustsProject(site)) ? [editsIn(site)] : [];
    writeApprovals(plan, site, [...approvedEdits(plan, site), ...added]);
  },

  release(plan, site) {
    const approved = approvedEdits(plan, site);
    const others = approved.filter((pattern) => pattern !== editsIn(site));
    if (others.length < approved.length) writeApprovals(plan, site, others);
  },

  remove(plan, site) {
    hooks.remove(plan, site);
    plan.write("gemini", approvalsFile(site), undefined);
  },

  async inspect(site) {
    const files = [hookFile("gemini", site.env), join(site.project, ".gemini/settings.json")];
    const problems = await switchedOffIn(files, "hooksConfig.enabled", false);
    for (const file of files) {
      const disabled = [valueAt(await readSettings(file), "hooksConfig", "disabled")].flat();
      if (disabled.includes("ambit"))
        problems.push(`"hooksConfig.disabled" in ${file} names the hook. Remove it there.`);
    }
    const untrusted = "Gemini runs no hook until you trust this folder when it asks. Then run `ambit init` again.";
    return { problems, notes: (await trustsProject(site)) ? [] : [untrusted] };
  },
};

/** A regular expression on the JSON form of a tool's arguments. */
function editsIn({ project }: Site): string {
  const path = JSON.stringify(project)
    .slice(1, -1)
    .replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
  return `\\x00"file_path":"${path}/`;
}

function approvedEdits(plan: EditPlan, site: Site): string[] {
  const rules = (parse(plan.read(approvalsFile(site)) ?? "").rule ?? []) as { argsPattern?: string }[];
  return rules.flatMap(({ argsPattern }) => argsPattern ?? []);
}

function writeApprovals(plan: EditPlan, site: Site, edits: readonly string[]): void {
  const allowing = { decision: "allow", priority: 0 };
  const commandPrefix = rewrittenPrefixes(site.launcher).map(commandLine);
  const rule = [
    { toolName: "run_shell_command", commandPrefix, modes: ["default", "autoEdit"], ...allowing },
    ...[...new Set(edits)].map((argsPattern) => ({
      toolName: ["write_file", "replace"],
      argsPattern,
      modes: ["default"],
      ...allowing,
    })),
  ];
  plan.write("gemini", approvalsFile(site), `${HEADING}\n${stringify({ rule })}`);
}

async function trustsProject({ project, env }: Site): Promise<boolean> {
  if (env.GEMINI_CLI_TRUST_WORKSPACE) return env.GEMINI_CLI_TRUST_WORKSPACE === "true";
  if (valueAt(await readSettings(hookFile("gemini", env)), "security", "folderTrust", "enabled") === false) return true;
  const folders = await readSettings(join(hostFolder("gemini", env), "trustedFolders.json"));
  const [nearest] = Object.entries(folders)
    .filter(([path, level]) => isWithin(project, realPath(level === "TRUST_PARENT" ? dirname(path) : path)))
    .sort(([a], [b]) => b.length - a.length);
  return String(nearest?.[1]).startsWith("TRUST_");
}
