import { existsSync } from "node:fs";
import { join, relative } from "node:path";
import { unlessThrown } from "../../core/model/errors.ts";
import { isWithin } from "../../core/model/paths.ts";
import { pathsIn, reachableTarget } from "../../core/os/entries.ts";
import { readText } from "../settings/settings-file.ts";
import type { AgentNeeds } from "./known-agents.ts";

const SETTINGS_FILE = /\.(jsonc?|toml)$|\/\.env$/;
const PATH_IN_TEXT = /(~|\$HOME|\$\{HOME\})?\\?"?(\/[\w./-]+)/g;
const SCRIPT = /\.([cm]?[jt]s|py|sh)$/;

/** The text of the user's own settings for an agent. */
export function settingsText({ settings, copies = [] }: AgentNeeds): string {
  return [...settings, ...copies.flatMap(({ real, isOfAllProjects }) => (isOfAllProjects ? [] : real))]
    .flatMap((file) => (SETTINGS_FILE.test(file) ? (unlessThrown(() => readText(file)) ?? []) : []))
    .join("\n");
}

/** The user's files and folders that an agent may read: its settings and instructions, and the scripts that they run. */
export function shownPaths(
  { folders: [folder], settings, shared = [] }: AgentNeeds,
  text: string,
  home: string,
): string[] {
  const loose = pathsIn(folder).filter((path) => path.endsWith(".md") || SCRIPT.test(path));
  const scripts = [...text.matchAll(PATH_IN_TEXT)]
    .map(([, start, rest = ""]) => (start ? home + rest : rest))
    .filter(isScript)
    // Among its own settings, a script often has helpers beside it.
    .map((path) => (isWithin(path, folder) ? join(folder, relative(folder, path).replace(/\/.*/, "")) : path));
  return [...settings, ...shared, ...loose, ...scripts].filter((path) => existsSync(path));
}

function isScript(path: string): boolean {
  const stats = reachableTarget(path);
  return stats?.isFile() === true && (SCRIPT.test(path) || (stats.mode & 0o100) !== 0);
}
