import { basename, join } from "node:path";
import { type Environment, homeFolder } from "../../core/os/places.ts";
import { hostFolder } from "../hosts/folders.ts";
import type { HostName } from "../hosts/host.ts";
import { claudeState, codexConfig, withLoginMethod } from "./first-run.ts";

/** What a coding agent needs of the machine in order to start and to reach its model. Paths are absolute. */
export interface AgentNeeds {
  /** The folders in which it keeps its state. The first also has its settings. */
  readonly folders: readonly [string, ...string[]];
  /** The entries of the first folder that it reads, and cannot change. */
  readonly settings: readonly string[];
  /** Further files and folders that it reads, such as the settings of the whole machine. */
  readonly shared?: readonly string[];
  /** Settings that it also writes. Each launch gets a new copy. */
  readonly copies?: readonly Copy[];
  /** Files, and folders of them, that bound nothing, such as its memory. Its own changes last. */
  readonly state?: readonly string[];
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

interface Copy {
  readonly real: string;
  readonly copy?: string;
  /** It holds the settings of other projects too, so nothing in it names a model. */
  readonly isOfAllProjects?: true;
  /** Gives the copy's text, from the user's file and the last copy. */
  adapt?(real: Buffer | undefined, last: Buffer | undefined): string;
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

const ANTHROPIC = ["api.anthropic.com", "console.anthropic.com", "platform.claude.com", "mcp-proxy.anthropic.com"];
const OPENAI = ["api.openai.com", "auth.openai.com", "chatgpt.com"];
const GOOGLE = ["generativelanguage", "cloudcode-pa", "aiplatform", "oauth2"].map((name) => `${name}.googleapis.com`);
const COPILOT = ["*.githubcopilot.com"];

const inside = (folder: string, names: string): string[] => names.split(" ").map((name) => join(folder, name));

const KNOWN_AGENTS: Readonly<Partial<Record<HostName, KnownAgent>>> = {
  "claude-code": {
    names: ["claude", "@anthropic-ai/claude-code"],
    needs: (folder, env, { home, project }) => {
      const memory = join(folder, "projects", project.replace(/[^a-zA-Z0-9]/g, "-"), "memory");
      return {
        folders: [folder],
        settings: inside(
          folder,
          "settings.json keybindings.json agents commands hooks output-styles plugins rules skills workflows",
        ),
        shared: ["/etc/claude-code"],
        copies: [
          {
            real: join(env.CLAUDE_CONFIG_DIR || home, ".claude.json"),
            copy: join(folder, ".claude.json"),
            isOfAllProjects: true,
            adapt: (real, last) => claudeState(real, last, project),
          },
        ],
        state: [memory],
        logins: [join(folder, ".credentials.json")],
        variables: /^(ANTHROPIC|CLAUDE)_/,
        setVariables: {
          CLAUDE_CONFIG_DIR: folder,
          DISABLE_AUTOUPDATER: "1",
          CLAUDE_CODE_DISABLE_OFFICIAL_MARKETPLACE_AUTOINSTALL: "1",
        },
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
    needs: (folder, _env, { home, project }) => ({
      folders: [folder],
      settings: inside(folder, "hooks.json agents hooks plugins prompts rules skills"),
      shared: ["/etc/codex", join(home, ".agents")],
      copies: [{ real: join(folder, "config.toml"), adapt: (real, last) => codexConfig(real, last, project) }],
      state: inside(folder, "memories"),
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
      settings: inside(folder, "keybindings.json agents commands extensions hooks policies skills"),
      shared: ["/etc/gemini-cli", join(home, ".agents")],
      copies: [{ real: join(folder, ".env") }, { real: join(folder, "settings.json"), adapt: withLoginMethod }],
      state: inside(folder, "trustedFolders.json google_accounts.json state.json"),
      logins: inside(folder, "oauth_creds.json gemini-credentials.json"),
      variables: /^(GEMINI_|GOOGLE_(API_KEY|CLOUD_|GEMINI_|GENAI_|VERTEX_))/,
      hosts: GOOGLE,
      chatter: { always: /^play\.googleapis\.com:/, atStart: /^www\.googleapis\.com:/ },
    }),
  },
  qwen: {
    names: ["qwen", "@qwen-code/qwen-code"],
    needs: (folder) => ({
      folders: [folder],
      settings: inside(folder, "agents commands extensions hooks skills"),
      shared: ["/etc/qwen-code"],
      copies: [{ real: join(folder, ".env") }, { real: join(folder, "settings.json"), adapt: withLoginMethod }],
      state: inside(folder, "trustedFolders.json memories"),
      logins: [join(folder, "oauth_creds.json")],
      variables: /^(QWEN|OPENAI|DASHSCOPE)_/,
      hosts: [
        "chat.qwen.ai",
        "portal.qwen.ai",
        "*.dashscope.aliyuncs.com",
        "dashscope.aliyuncs.com",
        "dashscope-intl.aliyuncs.com",
      ],
      chatter: { always: /\.rum\.aliyuncs\.com:/ },
    }),
  },
  copilot: {
    names: ["copilot", "@github/copilot"],
    needs: (folder, _env, { home }) => ({
      folders: [folder],
      settings: inside(folder, "settings.json mcp-config.json agents hooks installed-plugins instructions skills"),
      shared: [join(home, ".agents")],
      copies: [{ real: join(folder, "config.json") }],
      // Not GH_TOKEN, which opens more than the model.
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
        settings: inside(
          folder,
          "opencode.json opencode.jsonc tui.json agent agents command commands plugin plugins skills themes tool tools",
        ),
        shared: [join(home, ".agents"), join(home, ".claude/skills")],
        copies: [{ real: join(folder, "package.json") }],
        state: inside(state, "model.json kv.json"),
        logins: [join(data, "auth.json")],
        variables: /^(OPENCODE_|(ANTHROPIC|OPENAI|OPENROUTER|GEMINI|GOOGLE_GENERATIVE_AI)_(API_KEY|BASE_URL)$)/,
        setVariables: { OPENCODE_DISABLE_AUTOUPDATE: "1" },
        hosts: ["opencode.ai", "models.opencode.ai", "openrouter.ai", ...ANTHROPIC, ...OPENAI, ...GOOGLE, ...COPILOT],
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
