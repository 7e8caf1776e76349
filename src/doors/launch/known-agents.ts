import { basename, join } from "node:path";
import { type Environment, homeFolder } from "../../core/os/places.ts";
import { hostFolder } from "../hosts/folders.ts";
import type { HostName } from "../hosts/host.ts";

/** What a coding agent needs of the machine in order to start and to reach its model. Paths are absolute. */
export interface AgentNeeds {
  /** The folders in which it keeps its state. The first also has its settings. */
  readonly folders: readonly string[];
  /** The entries of the first folder that it reads, and cannot change. */
  readonly settings: string;
  /** Further files and folders that it reads, such as the settings of the whole machine. */
  readonly shared?: readonly string[];
  /** Settings that it also writes. It works on copies, by the real file. */
  readonly copies?: Readonly<Record<string, string>>;
  readonly logins?: readonly string[];
  /** The names of its own variables, which it gets whatever they hold. */
  readonly variables: RegExp;
  readonly setVariables?: Readonly<Record<string, string>>;
  /** Where it finds its model and renews its login, unless its settings name another address. */
  readonly hosts: readonly string[];
  /** It runs its commands in a sandbox of its own. */
  readonly nests?: boolean;
  /** The hosts of its telemetry, and those that it only asks for updates as it starts. It works without them. */
  readonly chatter?: { readonly always?: RegExp; readonly atStart?: RegExp };
}

interface KnownAgent {
  /** Its program, and its package for `npx`. */
  readonly names: readonly [string, string];
  needs(folder: string, env: Environment, places: Places): AgentNeeds;
}

interface Places {
  readonly home: string;
  readonly project: string;
}

const ANTHROPIC = ["api.anthropic.com", "console.anthropic.com", "platform.claude.com"];
const OPENAI = ["api.openai.com", "auth.openai.com", "chatgpt.com"];
const GOOGLE = ["generativelanguage", "cloudcode-pa", "oauth2"].map((name) => `${name}.googleapis.com`);
const COPILOT = ["*.githubcopilot.com"];

const inPlace = (folder: string, names: string): Record<string, string> =>
  Object.fromEntries(names.split(" ").map((name) => [join(folder, name), join(folder, name)]));

export const KNOWN_AGENTS: Readonly<Partial<Record<HostName, KnownAgent>>> = {
  "claude-code": {
    names: ["claude", "@anthropic-ai/claude-code"],
    needs: (folder, env, { home, project }) => {
      const memory = join(folder, "projects", project.replace(/[^a-zA-Z0-9]/g, "-"), "memory");
      return {
        folders: [folder],
        settings: "settings.json keybindings.json agents commands hooks output-styles plugins rules skills workflows",
        shared: ["/etc/claude-code"],
        copies: {
          [join(env.CLAUDE_CONFIG_DIR || home, ".claude.json")]: join(folder, ".claude.json"),
          [memory]: memory,
        },
        logins: [join(folder, ".credentials.json")],
        variables: /^(ANTHROPIC|CLAUDE)_/,
        setVariables: { CLAUDE_CONFIG_DIR: folder, DISABLE_AUTOUPDATER: "1" },
        hosts: ANTHROPIC,
        chatter: {
          always: /(^|\.)(statsig\.anthropic\.com|datadoghq\.com|sentry\.io|downloads\.claude\.ai):/,
          atStart: /^(github\.com|raw\.githubusercontent\.com|storage\.googleapis\.com):/,
        },
      };
    },
  },
  codex: {
    names: ["codex", "@openai/codex"],
    needs: (folder, _env, { home }) => ({
      folders: [folder],
      settings: "hooks.json agents hooks plugins prompts rules skills",
      shared: ["/etc/codex", join(home, ".agents")],
      copies: inPlace(folder, "config.toml"),
      logins: [join(folder, "auth.json")],
      variables: /^(OPENAI|CODEX)_/,
      hosts: OPENAI,
      nests: true,
      chatter: { always: /^ab\.chatgpt\.com:/, atStart: /^((api\.)?github\.com|raw\.githubusercontent\.com):/ },
    }),
  },
  gemini: {
    names: ["gemini", "@google/gemini-cli"],
    needs: (folder, _env, { home }) => ({
      folders: [folder],
      settings: "settings.json keybindings.json agents commands extensions hooks policies skills",
      shared: ["/etc/gemini-cli", join(home, ".agents")],
      copies: inPlace(folder, ".env trustedFolders.json google_accounts.json state.json"),
      logins: [join(folder, "oauth_creds.json")],
      variables: /^(GEMINI_|GOOGLE_(API_KEY|CLOUD_|GEMINI_|GENAI_|VERTEX_))/,
      hosts: GOOGLE,
      chatter: { always: /^play\.googleapis\.com:/ },
    }),
  },
  qwen: {
    names: ["qwen", "@qwen-code/qwen-code"],
    needs: (folder) => ({
      folders: [folder],
      settings: "settings.json agents commands extensions hooks skills",
      shared: ["/etc/qwen-code"],
      copies: inPlace(folder, ".env trustedFolders.json memories"),
      logins: [join(folder, "oauth_creds.json")],
      variables: /^(QWEN|OPENAI|DASHSCOPE)_/,
      hosts: ["chat.qwen.ai", "portal.qwen.ai", "dashscope.aliyuncs.com", "dashscope-intl.aliyuncs.com"],
      chatter: { always: /\.rum\.aliyuncs\.com:/ },
    }),
  },
  copilot: {
    names: ["copilot", "@github/copilot"],
    needs: (folder, _env, { home }) => ({
      folders: [folder],
      settings: "settings.json mcp-config.json agents hooks installed-plugins instructions skills",
      shared: [join(home, ".agents")],
      copies: inPlace(folder, "config.json"),
      variables: /^COPILOT_/,
      hosts: COPILOT,
    }),
  },
  opencode: {
    names: ["opencode", "opencode-ai"],
    needs: (folder, env, { home }) => {
      const data = join(env.XDG_DATA_HOME || join(home, ".local/share"), "opencode");
      const state = join(env.XDG_STATE_HOME || join(home, ".local/state"), "opencode");
      return {
        folders: [folder, data, state],
        settings:
          "opencode.json opencode.jsonc tui.json agent agents command commands plugin plugins skills themes tool tools",
        shared: [join(home, ".agents"), join(home, ".claude/skills")],
        copies: { ...inPlace(folder, "package.json"), ...inPlace(state, "model.json kv.json") },
        logins: [join(data, "auth.json")],
        variables: /^(OPENCODE_|(ANTHROPIC|OPENAI|OPENROUTER|GEMINI|GOOGLE_GENERATIVE_AI)_(API_KEY|BASE_URL)$)/,
        setVariables: { OPENCODE_DISABLE_AUTOUPDATE: "1" },
        hosts: ["opencode.ai", "models.dev", "openrouter.ai", ...ANTHROPIC, ...OPENAI, ...GOOGLE, ...COPILOT],
      };
    },
  },
};

const PACKAGE_RUNNERS = /^(npx|bunx|pnpx)$/;

/** The known agent that a command line starts, by its program or through a package runner. */
export function knownAgent(
  [program = "", ...args]: readonly string[],
  env: Environment,
  project: string,
): { readonly host: HostName; readonly needs: AgentNeeds; readonly firstArgument: number } | undefined {
  const at = PACKAGE_RUNNERS.test(basename(program)) ? args.findIndex((word) => !word.startsWith("-")) : -1;
  const given = args[at] ?? basename(program);
  const name = given.replace(/(?<=.)@.*/, "");
  for (const [key, agent] of Object.entries(KNOWN_AGENTS)) {
    const host = key as HostName;
    if (agent.names.includes(name))
      return {
        host,
        firstArgument: at + 2,
        needs: agent.needs(hostFolder(host, env), env, { project, home: homeFolder(env) }),
      };
  }
  return undefined;
}
