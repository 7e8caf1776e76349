import { join } from "node:path";
import { type Environment, homeFolder } from "../../core/os/places.ts";
import type { HostName } from "./host.ts";

/** The folder of a host's settings for this user. */
export function hostFolder(host: HostName, env: Environment): string {
  const home = homeFolder(env);
  switch (host) {
    case "claude-code":
      return env.CLAUDE_CONFIG_DIR || join(home, ".claude");
    case "codex":
      return env.CODEX_HOME || join(home, ".codex");
    case "gemini":
      return join(env.GEMINI_CLI_HOME || home, ".gemini");
    case "copilot":
      return env.COPILOT_HOME || join(home, ".copilot");
    case "cursor":
      return join(home, ".cursor");
    case "qwen":
      return env.QWEN_HOME || join(home, ".qwen");
    case "opencode":
      return join(env.XDG_CONFIG_HOME || join(home, ".config"), "opencode");
  }
}

const HOOK_FILES: Readonly<Record<HostName, string>> = {
  "claude-code": "settings.json",
  codex: "hooks.json",
  gemini: "settings.json",
  copilot: "hooks/ambit.json",
  cursor: "hooks.json",
  qwen: "settings.json",
  opencode: "plugins/ambit.js",
};

/**
 * Where Ambit's hook is installed. It is among the user's settings, not a project's: several hosts silently skip
 * a project's hooks until the folder is trusted, or when they are started below it.
 */
export function hookFile(host: HostName, env: Environment): string {
  return join(hostFolder(host, env), HOOK_FILES[host]);
}

/** The script that an installed hook runs. */
export const HOOK_SCRIPT_NAME = "ambit-hook.bash";
export const RUN_SCRIPT_NAME = "ambit-run.bash";
