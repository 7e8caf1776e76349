// A host lets one hook's command win over another's. These are the hooks that could so take the sandbox off a command.
import { join } from "node:path";
import { unlessThrown } from "../../core/model/errors.ts";
import { type Fields, isFields } from "../../core/model/fields.ts";
import { pathsIn } from "../../core/os/entries.ts";
import { fileKey } from "../../core/state/file-key.ts";
import { readText } from "../settings/settings-file.ts";
import { textsIn, valueAt } from "./fields.ts";
import { HOOK_SCRIPT_NAME, hookFile, hostFolder } from "./folders.ts";
import type { Caller, HostName } from "./host.ts";
import { claudeCodeSettingsFiles, claudePlugins } from "./own-rules/claude-code.ts";
import { geminiSettingsFiles } from "./own-rules/gemini.ts";
import { parseSettings } from "./settings.ts";

export interface OtherHook {
  readonly command: string;
  readonly file: string;
  /** The name by which a `tool` rule, or a remembered yes, says that the hook leaves commands alone. */
  readonly tool: string;
}

type Place = Pick<Caller, "project" | "env"> & Partial<Caller>;

interface Search {
  readonly event: RegExp;
  readonly tools: readonly string[];
  files(place: Place, own: string): string[] | Promise<string[]>;
  /** The last in the settings wins, so those before Ambit's do not count. */
  readonly isOrdered?: boolean;
}

/** The folders that lie `depth` levels below another. */
function below(folder: string, depth: number): string[] {
  return depth === 0 ? [folder] : (unlessThrown(() => pathsIn(folder)) ?? []).flatMap((each) => below(each, depth - 1));
}

const within = (folders: readonly (string | undefined)[], ...names: string[]): string[] =>
  [...new Set(folders)].flatMap((folder) => (folder ? names.map((name) => join(folder, name)) : []));

/** OpenCode is missing because Ambit's plugin keeps hold of the command. */
const SEARCHES: Partial<Record<HostName, Search>> = {
  "claude-code": {
    event: /PreToolUse|PermissionRequest/,
    tools: ["Bash", "Monitor"],
    files: async (place) => [
      ...claudeCodeSettingsFiles(place),
      ...within(await claudePlugins(place), "hooks/hooks.json"),
    ],
  },
  codex: {
    event: /PreToolUse/,
    tools: ["Bash"],
    files: ({ project, cwd }, own) => [
      ...within([own, ...within([project, cwd], ".codex"), "/etc/codex"], "hooks.json", "config.toml"),
      ...within(["/etc/codex"], "requirements.toml", "managed_config.toml"),
      ...within(below(join(own, "plugins/cache"), 3), "hooks/hooks.json"),
    ],
  },
  gemini: {
    event: /BeforeTool/,
    tools: ["run_shell_command"],
    isOrdered: true,
    files: ({ project, cwd = project, env }, own) => [
      ...geminiSettingsFiles({ cwd, env }),
      ...within(below(join(own, "extensions"), 1), "hooks/hooks.json"),
    ],
  },
  copilot: {
    event: /[pP]reToolUse/,
    tools: ["bash", "Bash"],
    files: ({ project }, own) => [
      ...[join(own, "hooks"), join(project, ".github/hooks")].flatMap((folder) => pathsIn(folder, ".json")),
      ...within([own, ...within([project], ".github/copilot", ".claude")], "settings.json", "settings.local.json"),
      ...within(below(join(own, "installed-plugins"), 2), "hooks.json", "hooks/hooks.json"),
    ],
  },
};

/** The hooks beside Ambit's that a host calls before a command. In Claude Code they matter only without the prefix. */
export async function otherHooks(host: HostName, place: Place): Promise<OtherHook[]> {
  const search = SEARCHES[host];
  const found: OtherHook[] = [];
  if (!search) return found;
  for (const file of await search.files(place, hostFolder(host, place.env))) {
    const text = readText(file) ?? "";
    if (!search.event.test(text)) continue;
    const commands = commandsIn(await parse(text, file), search);
    const first = search.isOrdered && file === hookFile(host, place.env) ? commands.findLastIndex(isAmbit) + 1 : 0;
    for (const command of commands.slice(first))
      if (!isAmbit(command)) found.push({ command, file, tool: `hook/${fileKey(command)}` });
  }
  return found;
}

function isAmbit(command: string): boolean {
  return command.includes(HOOK_SCRIPT_NAME) || /\bambit(\.cjs)?['"]? hook /.test(command);
}

async function parse(text: string, file: string): Promise<Fields> {
  if (!file.endsWith(".toml")) return parseSettings(text, file);
  return (await import("../settings/toml.ts")).parseToml(text, `${file} cannot be read.`);
}

function commandsIn({ hooks }: Fields, { event, tools }: Search): string[] {
  const meetsCommands = ({ matcher }: Fields): boolean =>
    tools.some(
      (tool) =>
        unlessThrown(() =>
          new RegExp(
            String(matcher ?? "")
              .replace(/\s/g, "")
              .replaceAll(",", "|"),
          ).test(tool),
        ) ?? true,
    );
  return Object.entries(isFields(hooks) ? hooks : {})
    .flatMap(([name, groups]) => (event.test(name) ? groups : []))
    .filter(isFields)
    .filter(meetsCommands)
    .flatMap((group) => group.hooks ?? group)
    .filter((entry) => valueAt(entry, "async") !== true)
    .flatMap(
      (entry) => ["command", "bash", "exec", "url", "tool"].flatMap((key) => textsIn(valueAt(entry, key)))[0] ?? [],
    );
}
