import { existsSync } from "node:fs";
import { basename, join } from "node:path";
import { unlessThrown } from "../../core/model/errors.ts";
import { pathsIn, reachableTarget } from "../../core/os/entries.ts";
import { readText } from "../settings/settings-file.ts";
import type { AgentNeeds } from "./known-agents.ts";

const SETTINGS_FILE = /\.(jsonc?|toml)$|\/\.env$/;
const SCRIPT = /\.([cm]?[jt]s|py|sh)$/;

/** The text of the user's own settings for an agent. */
export function settingsText({ settings, copies = [] }: AgentNeeds): string {
  return [...settings, ...copies.flatMap(({ real, adapt }) => (adapt ? [] : real))]
    .flatMap((file) => (SETTINGS_FILE.test(file) ? (unlessThrown(() => readText(file)) ?? []) : []))
    .join("\n");
}

/** The user's files and folders that an agent may read: its settings and instructions, and the scripts that they run. */
export function shownPaths({ folders: [folder], settings, shared = [] }: AgentNeeds, text: string): string[] {
  const loose = pathsIn(folder).filter((path) => path.endsWith(".md") || SCRIPT.test(path));
  const ofScripts = text
    .split(`${basename(folder)}/`)
    .map((rest) => /^\w[\w./-]*/.exec(rest)?.[0] ?? "")
    .filter((name) => isScript(join(folder, name)))
    .map((name) => join(folder, name.replace(/\/.*/, "")));
  return [...settings, ...shared, ...loose, ...ofScripts].filter((path) => existsSync(path));
}

function isScript(path: string): boolean {
  const stats = reachableTarget(path);
  return stats?.isFile() === true && (SCRIPT.test(path) || (stats.mode & 0o100) !== 0);
}
