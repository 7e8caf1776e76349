import type { Operation } from "../model/operation.ts";
import { expandPath, type Machine } from "./compile.ts";
import { alternatives, escapeGlob } from "./glob.ts";
import { TEMP } from "./placeholders.ts";
import type { Rule } from "./rule.ts";

/** The paths on this machine of the files that define an agent's bounds. */
export interface OwnPlaces {
  readonly policyFiles: readonly string[];
  readonly stateFolders: readonly string[];
  readonly installedCode: readonly string[];
  /** Where git's settings have moved the repository's hooks to. */
  readonly movedHooks: readonly string[];
  /** Variables such as `CODEX_HOME` move a folder or file of settings. */
  readonly movedFolders: readonly { readonly usual: string; readonly now: string }[];
}

const GEMINI_STYLE = [
  "settings.json",
  "trustedFolders.json",
  "hooks",
  "extensions",
  ".env",
  "sandbox.bashrc",
  "sandbox.Dockerfile",
];

/** By folder, the entries that make a program run something, or change what an agent may do. */
const SETTINGS: Readonly<Record<string, readonly string[]>> = {
  ".git": ["hooks", "config", "config.worktree", "commondir", "worktrees/*/config.worktree"],
  ".git/modules/**": ["hooks", "config"],
  ".agents": ["plugins/marketplace.json"],
  ".claude": [
    ...["settings.json", "settings.local.json", "remote-settings.json", ".claude.json", "hooks", "plugins"],
    ...["scheduled_tasks.json", "launch.json", "daemon.json", "shell-snapshots", "session-env", "history.jsonl"],
  ],
  ".codex": [
    "config.toml",
    "*.config.toml",
    "hooks.json",
    "hooks",
    "rules",
    "plugins",
    "environments",
    ".env",
    "shell_snapshots",
  ],
  ".gemini": [...GEMINI_STYLE, "policies"],
  ".qwen": [...GEMINI_STYLE, "tmp/*/scheduled_tasks.json"],
  ".cursor": [
    ...["hooks.json", "hooks", "mcp.json", "cli.json", "cli-config.json", "permissions.json", "plugins"],
    ...["sandbox.json", "worktrees.json", "environment.json"],
  ],
  ".copilot": [
    ...["hooks", "config.json", "settings.json", "mcp-config.json", "lsp-config.json", "permissions-config.json"],
    ...["installed-plugins", "extensions"],
  ],
  ".github": ["hooks", "mcp.json", "lsp.json", "copilot", "extensions"],
  ".opencode": ["plugin", "plugins", "tool", "tools", "opencode.json", "opencode.jsonc", "tui.json", "tui.jsonc"],
  ".vscode": ["mcp.json"],
};
const LOOSE_SETTINGS = ["ambit.yaml", ".mcp.json", ".lsp.json", "opencode.json", "opencode.jsonc"];

/** These can define hooks, servers and commands that run without a call, but people also have agents write them. */
const EXTENSIONS = [
  ".{claude,gemini,qwen,cursor}/{agents,commands,skills}",
  ".{claude,qwen}/{workflows,loop.md}",
  ".claude/routines",
  ".{codex,github,copilot}/{agents,skills}",
  ".agents/skills",
  ".opencode/{agent,agents,mode,modes,command,commands,skill,skills,package.json}",
  ".{husky,githooks}",
];

/** Vendored packages, and where a packager copies the whole project into its output. */
const COPIES = ["**/vendor/*", ...["target", "dist", "build", "out"].map((name) => `${name}/*/*`)];
const FIXED_SETTINGS = [
  "~/.claude.json",
  "~/.gitconfig",
  "~/.config/git/config",
  "~/.config/ambit",
  "~/.config/opencode",
  "~/.codeium/windsurf/mcp_config.json",
  ...["~/.config", "~/Library/Application Support"].flatMap((folder) => [
    `${folder}/Claude/claude_desktop_config.json`,
    `${folder}/Code/User/mcp.json`,
  ]),
  ...["ambit", "gitconfig", "claude-code", "codex", "gemini-cli", "qwen-code", "cursor", "github-copilot"].map(
    (name) => `/etc/${name}`,
  ),
];

/** The subcommands that only inspect or guard. All others approve or administer. */
const HARMLESS_COMMANDS = "check verify log doctor diff replay run completion help --help -h --version";

const SETTINGS_REASON =
  "An agent cannot change its own bounds, or what git and agents run. Ask the user to make this change";
const EXTENSION_REASON = "It can make git or an agent run commands that Ambit does not see";
const STATE_REASON = "Ambit's keys, log and approvals are out of an agent's reach";
const COMMAND_REASON = "Only a person can approve or administer. Ask the user to run this in their own terminal";

function ban(op: Operation, match: string, reason: string, more: Pick<Rule, "patterns"> & Partial<Rule>): Rule {
  const name = `${more.verdict ?? "deny"}.${op} ${match} (built in)`;
  return { verdict: "deny", op, match, except: [], reason, origin: "built in", name, builtIn: true, ...more };
}

const settingsIn = (folder: string, at = folder): string[] => (SETTINGS[folder] ?? []).map((entry) => `${at}/${entry}`);

/** Settings in any folder. Scratch folders and dependencies are left out: no agent or person works from them. */
function floatingBans(names: readonly string[], machine: Machine): Rule[] {
  const { patterns: temp, except: ownInTemp } = expandPath(TEMP, machine.project, machine);
  // A symlink or file in a settings folder's place would lead the program to settings somewhere else.
  const folders = Object.keys(SETTINGS).filter((folder) => !folder.includes("/"));
  const extensions = EXTENSIONS.flatMap(alternatives);

  return ["", ...ownInTemp].flatMap((top) => {
    const except = top === "" ? temp : [];
    const below = (entries: readonly string[]): string[] => entries.map((entry) => `${top}/**/${entry}`);
    // Git's own files stay guarded among copies: git enters a submodule unasked, and a prompt runs it in any folder.
    const orCopies = [
      ...except,
      `${top}/**/node_modules/**`,
      ...COPIES.map((place) => `${escapeGlob(machine.project)}/${place}/**`),
    ];
    const isGits = (name: string): boolean => /^\.git(\/|$)/.test(name);
    const settings = (entries: readonly string[], more?: Partial<Rule>): Rule[] => [
      ban("write", "settings", SETTINGS_REASON, {
        patterns: below(entries.filter(isGits)),
        except,
        unsoughtIn: "node_modules",
        ...more,
      }),
      ban("write", "settings", SETTINGS_REASON, {
        patterns: below(entries.filter((name) => !isGits(name))),
        except: orCopies,
        ...more,
      }),
    ];
    return [
      ...settings(names),
      ...settings(folders, { filesOnly: true }),
      ban("write", "extensions", EXTENSION_REASON, { patterns: below(extensions), except: orCopies, verdict: "ask" }),
    ];
  });
}

/** The rules that hold whatever the policy says, so that an agent cannot move its own bounds. */
export function selfProtection(op: Operation, places: OwnPlaces, machine: Machine): Rule[] {
  if (op === "spawn") {
    const except = HARMLESS_COMMANDS.split(" ").map((name) => `ambit ${name}`);
    return [
      ban(op, "ambit", COMMAND_REASON, { patterns: ["ambit"], except }),
      ...["policy", "ticket", "session", "agent"]
        .map((option) => `ambit run --${option}`)
        .map((text) => ban(op, text, "An agent keeps the bounds that it began with", { patterns: [text] })),
    ];
  }
  if (op !== "read" && op !== "write" && op !== "delete") return [];

  const resolved = (texts: readonly string[]): string[] =>
    texts.flatMap((text) => expandPath(text, machine.project, machine).patterns);
  const state = ban(op, "Ambit's state", STATE_REASON, { patterns: resolved(places.stateFolders.map(escapeGlob)) });
  if (op === "read") return [state];

  const names = [...Object.keys(SETTINGS).flatMap((folder) => settingsIn(folder)), ...LOOSE_SETTINGS];
  const known = [...names, ...FIXED_SETTINGS];
  const whereMoved = (usualNames: readonly string[]): string[] =>
    places.movedFolders.flatMap(({ usual, now }) =>
      usualNames
        .filter((name) => `${name}/`.startsWith(`${usual}/`))
        .map((name) => escapeGlob(now) + name.slice(usual.length)),
    );
  const movedExtensions = resolved(whereMoved(EXTENSIONS.flatMap(alternatives)));
  const ofGit = machine.gitFolders().flatMap((folder) => settingsIn(".git", escapeGlob(folder)));
  const exact = [...places.movedHooks, ...places.policyFiles].map(escapeGlob);
  const inForce = [...ofGit, ...known, ...names.map((name) => `~/${name}`), ...whereMoved(known), ...exact];
  return [
    ...(op === "write" ? floatingBans(names, machine) : []),
    ...(op === "write" && movedExtensions.length > 0
      ? [ban(op, "extensions", EXTENSION_REASON, { patterns: movedExtensions, verdict: "ask" })]
      : []),
    state,
    ban(op, "settings", SETTINGS_REASON, { patterns: resolved(inForce) }),
    ban(op, "Ambit's code", SETTINGS_REASON, { patterns: places.installedCode.map(escapeGlob) }),
  ];
}
