import { basename, join } from "node:path";
import { type Environment, INSTALL_FOLDER, stateFolder } from "../../core/os/places.ts";
import type { Policy } from "../../core/policy/policy.ts";
import { programCode } from "../../core/sandbox/program-code.ts";
import type { AgentHome } from "../../core/sandbox/workload.ts";
import type { HostName } from "../hosts/host.ts";
import { AgentHomeFolder } from "./agent-home.ts";
import { codexLayers, withoutCodexSandbox } from "./codex-sandbox.ts";
import { knownAgent } from "./known-agents.ts";
import { modelAccess } from "./model-access.ts";
import { settingsText, shownPaths } from "./user-settings.ts";

const OWN_CODE = ["bin", "package.json"].map((name) => join(INSTALL_FOLDER, name));
const START_SECONDS = 20;
const HOOKS_OFF = ["--bare", "--safe-mode", "--restricted", "--pure"];

/** What a known host's settings start. */
export interface Installed {
  /** The Node of Ambit's hook. */
  readonly node?: string;
  /** The words after `ambit` of each MCP server that is started through Ambit. */
  readonly wrappedServers: readonly (readonly string[])[];
  /** The command lines of the user's other MCP servers. */
  readonly directServers: readonly (readonly string[])[];
}

export interface LaunchOrder {
  readonly argv: readonly [string, ...string[]];
  readonly cwd: string;
  readonly env: Environment;
  /** Hosts, variables and readable paths for the agent itself. Commands that a hook confines get none of them. */
  readonly reach: readonly string[];
  readonly variables: Readonly<Record<string, string>>;
  readonly shared: readonly string[];
  installed(host: HostName, project: string): Installed;
}

/** All that an agent gets beyond its project's policy. */
export interface Equipment extends Pick<Installed, "wrappedServers"> {
  readonly agent: string;
  readonly argv: readonly [string, ...string[]];
  readonly home: AgentHomeFolder;
  readonly hosts: string[];
  readonly variables: Readonly<Record<string, string>>;
  readonly readable: readonly string[];
  /** The text of the user's settings for it. */
  readonly settings: string;
  readonly traits: Pick<AgentHome, "hasHook" | "nests" | "isChatter">;
  /** For the person, before it starts and after it has ended. */
  readonly notes: readonly string[];
  readonly lastNotes: readonly string[];
}

export function equipmentFor(order: LaunchOrder, policy: Policy): Equipment {
  const { argv, cwd, env } = order;
  const { host, needs, firstArgument = 1 } = knownAgent(argv, env, policy.project) ?? {};
  const agent = host ?? basename(argv[0]);
  const home = new AgentHomeFolder(policy, env, agent, needs);
  const [settings, args] = [needs ? settingsText(needs) : "", argv.slice(firstArgument)];
  const model = needs && modelAccess(needs, env, settings, args);
  const { node, wrappedServers = [], directServers = [] } = host ? order.installed(host, policy.project) : {};
  const around = { cwd, path: env.PATH ?? "", reserved: [policy.home, policy.project, stateFolder(env)] };
  const code = [argv, ...directServers].flatMap((words) => programCode(words, around));
  const changed = host === "codex" ? withoutCodexSandbox(args, [settings, ...codexLayers(cwd)].join("\n")) : undefined;
  const { always, atStart } = needs?.chatter ?? {};
  return {
    ...{ agent, home, settings, wrappedServers },
    argv: [argv[0], ...argv.slice(1, firstArgument), ...(changed ?? args)],
    hosts: [...(model?.hosts ?? []), ...order.reach],
    variables: { ...model?.variables, ...order.variables, AMBIT_LAUNCH: "1" },
    readable: [
      ...code,
      ...(needs ? shownPaths(needs, settings, policy.home) : []),
      ...order.shared,
      ...OWN_CODE,
      ...(node ? [node] : []),
    ],
    traits: {
      hasHook: node !== undefined && !args.some((word) => HOOKS_OFF.includes(word)),
      nests: needs?.nests === true,
      isChatter: (endpoint) =>
        Boolean(always?.test(endpoint) || (process.uptime() < START_SECONDS && atStart?.test(endpoint))),
    },
    lastNotes: host ? ["To resume this conversation, put `ambit launch --` before the agent's own command."] : [],
    notes: changed ? ["Ambit's sandbox and policy take the place of Codex's `workspace-write` sandbox."] : [],
  };
}
