import type { Environment } from "../../core/os/places.ts";
import { editJsonc, readJsonc } from "../../doors/settings/jsonc.ts";
import { CLIENTS, type ClientName } from "../verify/clients/clients.ts";

/** What a trial must know of one client. Names are separated by spaces. */
export interface Profile {
  /** The files and folders of settings in the host's folder. No login and no history is among them. */
  readonly user: string;
  /** The same in the project. */
  readonly project: string;
  /** Folders of plugins in the host's folder, which are too large to copy and are shown read-only. */
  readonly plugins?: string;
  /** Arguments and variables that outrank a model or a login in the settings. */
  readonly args?: (url: string) => readonly string[];
  readonly env?: (url: string, users: Environment) => Environment;
  /** Changes the copy of a file, where nothing outranks it. */
  readonly adapt?: (name: string, text: string) => string;
  /** Finds, in the client's errors, the entries for which it dropped a file of settings. */
  readonly badEntries?: RegExp;
  /** What to do if the client never calls the hook. */
  readonly ifSkipped?: string;
}

export const PROFILES: Readonly<Record<ClientName, Profile>> = {
  "claude-code": {
    user: "settings.json hooks agents plugins/installed_plugins.json plugins/known_marketplaces.json",
    project: ".claude/settings.json .claude/settings.local.json .claude/hooks .claude/agents",
    plugins: "plugins/cache plugins/marketplaces",
    env: () => ({ CLAUDE_CODE_PROVIDER_MANAGED_BY_HOST: "1", CLAUDE_CODE_MAX_RETRIES: "1" }),
    badEntries: /(?<=^These settings did not load.*\n)( .*\n)+/m,
  },
  codex: {
    user: "config.toml hooks.json hooks rules",
    project: ".codex/config.toml .codex/hooks.json .codex/hooks .codex/rules",
    plugins: "plugins/cache",
    // It does not start without a server that is required.
    adapt: (_name, text) => text.replace(/\b(required\s*=\s*)true\b/g, "$1false"),
    ifSkipped: "Trust and enable it with /hooks in Codex.",
  },
  gemini: {
    user: "settings.json trustedFolders.json trusted_hooks.json policies hooks",
    project: ".gemini/settings.json .gemini/policies .gemini/hooks",
    plugins: "extensions",
    // Whether the folder is trusted is among the settings that are tried.
    env: (_url, { GEMINI_CLI_TRUST_WORKSPACE }) => ({ GEMINI_CLI_TRUST_WORKSPACE }),
    adapt: (name, text) =>
      name === "settings.json" ? editJsonc(text, ["security", "auth", "selectedType"], "gemini-api-key") : text,
  },
  qwen: {
    user: "settings.json trustedFolders.json hooks",
    project: ".qwen/settings.json .qwen/hooks",
    plugins: "extensions",
    args: (url) => ["--model", "scripted", "--openai-base-url", `${url}/v1`],
  },
  copilot: {
    user: "settings.json config.json hooks",
    project: ".github/copilot .github/hooks .claude/settings.json .claude/settings.local.json",
    plugins: "installed-plugins",
    // This file also holds its login.
    adapt(name, text) {
      if (name !== "config.json") return text;
      const entries = Object.entries(readJsonc(text, name));
      return JSON.stringify(Object.fromEntries(entries.filter(([key]) => /trusted|hooks|plugins/i.test(key))));
    },
  },
  opencode: {
    user: "opencode.json opencode.jsonc config.json plugin plugins",
    project:
      "opencode.json opencode.jsonc .opencode/opencode.json .opencode/opencode.jsonc .opencode/plugin .opencode/plugins",
    plugins: "node_modules",
    args: () => ["--model", "scripted/model"],
    env(url) {
      const config = JSON.parse(CLIENTS.opencode.env(url).OPENCODE_CONFIG_CONTENT ?? "{}");
      return { OPENCODE_CONFIG_CONTENT: JSON.stringify({ ...config, enabled_providers: ["scripted"] }) };
    },
  },
};
