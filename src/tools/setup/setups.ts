import { existsSync } from "node:fs";
import { join } from "node:path";
import type { Environment } from "../../core/os/places.ts";
import { valueAt } from "../../doors/hosts/fields.ts";
import { hookFile, hostFolder } from "../../doors/hosts/folders.ts";
import { HOST_NAMES, type HostName } from "../../doors/hosts/host.ts";
import { claudeCodeSettingsFiles } from "../../doors/hosts/own-rules/claude-code.ts";
import { readSettings } from "../../doors/hosts/settings.ts";
import { CHAINS_PREFIX, hasPrefix, installPrefix, removePrefix } from "./claude-prefix.ts";
import { claudeStylePayload, switchedOffIn } from "./claude-style.ts";
import { codexSetup } from "./codex.ts";
import { geminiSetup } from "./gemini.ts";
import { HOST_TIMEOUT_SECONDS as timeout } from "./hook-command.ts";
import { jsonHooks } from "./json-hooks.ts";
import { openCodeSetup } from "./opencode.ts";
import type { HostSetup } from "./setup.ts";

const claudeHooks = jsonHooks("claude-code", {
  isGrouped: true,
  entries: (command, atTurnEnd) => ({
    PreToolUse: { type: "command", command, timeout, onFailure: "block" },
    Stop: { type: "command", command: atTurnEnd, timeout },
    SessionEnd: { type: "command", command: atTurnEnd, timeout },
  }),
});

const claudeCode: HostSetup = {
  programs: ["claude"],
  ifHookDies: "refuses",
  catchesCommands: hasPrefix,
  installedCommand: claudeHooks.installedCommand,
  install(plan, site) {
    claudeHooks.install(plan, site);
    installPrefix(plan, site);
  },
  remove(plan, site) {
    claudeHooks.remove(plan, site);
    removePrefix(plan, site);
  },
  readingPayload: claudeStylePayload("PreToolUse", "Read", "file_path"),
  async inspect(site) {
    const files = claudeCodeSettingsFiles(site);
    const problems = [
      ...(await switchedOffIn(files, "disableAllHooks", true)),
      ...(await switchedOffIn(files, "allowManagedHooksOnly", true)),
    ];
    for (const file of files) {
      if (valueAt(await readSettings(file), "sandbox", "enabled") !== true) continue;
      problems.push(`Ambit's sandbox cannot start inside Claude Code's, so commands fail. Turn it off in ${file}.`);
    }
    const replaces =
      "Ambit's shell prefix replaces one in Claude Code's environment. To keep yours, set it and run `ambit init`.";
    return { problems, notes: !CHAINS_PREFIX && (await hasPrefix(site)) ? [replaces] : [] };
  },
};

const copilot: HostSetup = {
  programs: ["copilot"],
  ifHookDies: "runs after a timeout",
  ...jsonHooks("copilot", {
    isGrouped: false,
    required: { version: 1 },
    entries: (bash, atTurnEnd) => ({
      preToolUse: { type: "command", bash, timeoutSec: timeout },
      agentStop: { type: "command", bash: atTurnEnd, timeoutSec: timeout },
    }),
  }),
  remove: (plan, { env }) => plan.write("copilot", hookFile("copilot", env), undefined),
  readingPayload: (path, cwd, sessionId) => ({ sessionId, cwd, toolName: "view", toolArgs: { path } }),
  async inspect({ project, env }) {
    const inProject = ["settings.json", "settings.local.json"].map((name) => join(project, ".github/copilot", name));
    const files = [join(hostFolder("copilot", env), "settings.json"), ...inProject];
    return { problems: await switchedOffIn(files, "disableAllHooks", true) };
  },
};

const cursor: HostSetup = {
  programs: ["cursor", "cursor-agent"],
  ifHookDies: "refuses",
  ...jsonHooks("cursor", {
    isGrouped: false,
    required: { version: 1 },
    entries: (command) => ({
      preToolUse: { command, matcher: "^(?!Shell$)", timeout, failClosed: true },
      beforeShellExecution: { command, timeout, failClosed: true },
    }),
  }),
  readingPayload: (file_path, cwd, conversation_id) => ({
    conversation_id,
    cwd,
    tool_name: "Read",
    tool_input: { file_path },
  }),
};

const qwen: HostSetup = {
  programs: ["qwen"],
  ifHookDies: "runs",
  ...jsonHooks("qwen", {
    isGrouped: true,
    // Old versions read milliseconds, and new ones do from 1000 up.
    entries: (command) => ({ PreToolUse: { type: "command", name: "ambit", command, timeout: timeout * 1000 } }),
  }),
  readingPayload: claudeStylePayload("PreToolUse", "read_file", "file_path"),
  async inspect({ project, env }) {
    const files = [hookFile("qwen", env), join(project, ".qwen/settings.json")];
    return { problems: await switchedOffIn(files, "disableAllHooks", true) };
  },
};

export const SETUPS: Readonly<Record<HostName, HostSetup>> = {
  "claude-code": claudeCode,
  codex: codexSetup,
  gemini: geminiSetup,
  copilot,
  cursor,
  qwen,
  opencode: openCodeSetup,
};

/** The hosts that have a command on the PATH, or settings. */
export function hostsOnMachine(env: Environment): HostName[] {
  const isOnPath = (program: string): boolean =>
    (env.PATH ?? "").split(":").some((folder) => existsSync(join(folder, program)));
  return HOST_NAMES.filter((host) => existsSync(hostFolder(host, env)) || SETUPS[host].programs.some(isOnPath));
}
