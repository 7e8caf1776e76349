import { join } from "node:path";
import { redact } from "../../core/audit/redact.ts";
import { unlessThrown } from "../../core/model/errors.ts";
import { shorten } from "../../core/model/text.ts";
import { pathsIn, reachableTarget } from "../../core/os/entries.ts";
import { textsIn, valueAt } from "../../doors/hosts/fields.ts";
import { HOOK_SCRIPT_NAME, hookFile, hostFolder } from "../../doors/hosts/folders.ts";
import type { HostName } from "../../doors/hosts/host.ts";
import { claudeCodeSettingsFiles } from "../../doors/hosts/own-rules/claude-code.ts";
import { readJsonc } from "../../doors/settings/jsonc.ts";
import { readText } from "../../doors/settings/settings-file.ts";
import type { Site } from "./setup.ts";

interface HookPlaces {
  readonly event: string;
  readonly tool: string;
  files(site: Site): string[];
}

/** For the hosts that run a rewritten command, and that list their hooks in JSON. */
const PLACES: Partial<Record<HostName, HookPlaces>> = {
  "claude-code": {
    event: "PreToolUse",
    tool: "Bash",
    files: (site) => [...claudeCodeSettingsFiles(site), ...claudePluginHooks(site)],
  },
  codex: {
    event: "PreToolUse",
    tool: "Bash",
    files: ({ project, env }) => [hookFile("codex", env), join(project, ".codex/hooks.json")],
  },
  gemini: {
    event: "BeforeTool",
    tool: "run_shell_command",
    files: ({ project, env }) => [hookFile("gemini", env), join(project, ".gemini/settings.json")],
  },
  copilot: {
    event: "preToolUse",
    tool: "bash",
    files: ({ project, env }) =>
      [join(hostFolder("copilot", env), "hooks"), join(project, ".github/hooks")].flatMap((folder) =>
        pathsIn(folder, ".json"),
      ),
  },
};

/** Each hook beside Ambit's that is called before a command, and so can rewrite it, with its file. */
export function otherShellHooks(host: HostName, site: Site): string[] {
  const places = PLACES[host];
  if (!places) return [];
  const applies = (group: unknown): boolean => {
    const [matcher = ""] = textsIn(valueAt(group, "matcher"));
    return unlessThrown(() => new RegExp(matcher).test(places.tool)) ?? true;
  };
  return [...new Set(places.files(site))].flatMap((file) =>
    listOf(valueAt(settingsIn(file), "hooks", places.event))
      .filter(applies)
      .flatMap((group) => listOf(valueAt(group, "hooks") ?? group))
      .flatMap((hook) => textsIn(["command", "bash", "url", "type"].map((key) => valueAt(hook, key))).slice(0, 1))
      .filter((command) => !command.includes(HOOK_SCRIPT_NAME))
      .map((command) => `\`${shorten(redact(command), 80)}\` in ${file}`),
  );
}

function claudePluginHooks(site: Site): string[] {
  const installed = settingsIn(join(hostFolder("claude-code", site.env), "plugins/installed_plugins.json"));
  const levels = claudeCodeSettingsFiles(site).map(settingsIn);
  const isEnabled = (name: string): boolean =>
    Boolean(levels.map((level) => valueAt(level, "enabledPlugins", name)).find((value) => value !== undefined));
  return Object.entries(valueAt(installed, "plugins") ?? {})
    .flatMap(([name, copies]) => (isEnabled(name) ? listOf(copies) : []))
    .flatMap((copy) => textsIn(valueAt(copy, "installPath")))
    .map((folder) => join(folder, "hooks/hooks.json"));
}

const listOf = (value: unknown): unknown[] => [value ?? []].flat();

/** A host runs no hook from a file that it cannot read. */
function settingsIn(file: string): unknown {
  return unlessThrown(() => reachableTarget(file)?.isFile() && readJsonc(readText(file), file));
}
