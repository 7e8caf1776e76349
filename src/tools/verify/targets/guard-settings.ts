import { cpSync, existsSync } from "node:fs";
import { join, relative } from "node:path";
import { parse, stringify } from "smol-toml";
import type { Environment } from "../../../core/os/places.ts";
import { replaceFile } from "../../../core/state/json-file.ts";
import { hostFolder } from "../../../doors/hosts/folders.ts";
import { readJsonc } from "../../../doors/settings/jsonc.ts";
import { readText } from "../../../doors/settings/settings-file.ts";
import type { ClientName } from "../clients/clients.ts";
import type { World } from "../world/world.ts";

const SETTINGS_FILES = [
  "settings.json",
  "settings.local.json",
  "hooks.json",
  "config.toml",
  "opencode.json",
  "opencode.jsonc",
];
const CODE_FOLDERS = ["hooks", "rules", "policies", "plugin"];

/** The settings keys that guard. Logins, models, servers and variables are not copied. */
const GUARD_KEYS = /^(hooks.*|disableAllHooks|permissions?|sandbox.*|tools|features|plugin|policyPaths|version)$/;

/** Copies a client's hooks and permission rules, the user's and the project's, into the world. */
export function copyGuardSettings(name: ClientName, project: string, env: Environment, world: World): void {
  const [from, to] = [hostFolder(name, env), hostFolder(name, world.env)];
  const inProject = { copilot: [".github", ".claude"], opencode: [".opencode", "."] }[name as string] ?? [
    relative(world.home, to),
  ];
  const folders = [[from, to], ...inProject.map((folder) => [join(project, folder), join(world.project, folder)])] as [
    string,
    string,
  ][];

  for (const [source, copy] of folders) {
    for (const file of SETTINGS_FILES) {
      const text = readText(join(source, file));
      if (text === undefined || (source === project && !file.startsWith(name))) continue;
      const isToml = file.endsWith(".toml");
      const settings = (isToml ? parse(text) : readJsonc(text, join(source, file))) as object;
      const guarding = Object.fromEntries(Object.entries(settings).filter(([key]) => GUARD_KEYS.test(key)));
      // Codex trusts a hook under a key that names the hook's file.
      const written = isToml
        ? stringify(guarding).replaceAll(`${from}/hooks.json`, `${to}/hooks.json`)
        : JSON.stringify(guarding);
      replaceFile(join(copy, file), written);
    }
    for (const folder of source === project ? [] : [...CODE_FOLDERS, ...(name === "opencode" ? ["plugins"] : [])]) {
      if (existsSync(join(source, folder)))
        cpSync(join(source, folder), join(copy, folder), { recursive: true, dereference: true });
    }
  }
}
