import type { AdmitOptions, Gate, Grant, Permit } from "../model/gate.ts";
import type { RunPlan } from "../model/run-plan.ts";
import type { Environment } from "../os/places.ts";
import type { Policy } from "../policy/policy.ts";
import { secureFileKey } from "../state/file-key.ts";
import type { Supervision } from "../supervisor/client.ts";
import type { Launch, Launched } from "./launch.ts";
import type { MountPlan } from "./mounts/mount-plan.ts";
import type { BindMount } from "./mounts/mounts.ts";
import type { View } from "./mounts/trees.ts";
import type { PipedInput } from "./run.ts";

/** The pipeline as the sandbox sees it. */
export interface SandboxGate extends Gate {
  readonly policy: Policy;
  readonly env: Environment;
  readonly stateFolder: string;
  readonly origin: {
    readonly narrowings?: readonly unknown[];
    readonly agent?: string;
    readonly parents?: readonly string[];
  };
}

/**
 * Equal for guards that run under the same policy, also after it is edited. Others share no home folder, session or
 * server, through which the one with fewer rights could have its code run by the other.
 */
export function rightsKey({ policy: { project, named }, origin }: Pick<SandboxGate, "policy" | "origin">): string {
  const other = named === `${project}/ambit.yaml` ? undefined : named;
  const tenant = origin.parents?.length ? [origin.agent] : [];
  return secureFileKey(JSON.stringify([project, other, origin.narrowings ?? [], ...tenant]));
}

/** What a whole agent has for itself. No command shares it, since it holds the agent's login. */
export interface AgentHome {
  /** Holds its private home, in place of the project's. */
  readonly holder: string;
  /** Its own folders, such as `~/.claude`. No rule applies to what it keeps in them. */
  readonly folders: readonly BindMount[];
  readonly fixtures: readonly BindMount[];
  /** Its hook asks about the files that its tools open. */
  readonly hasHook: boolean;
  /** It starts sandboxes of its own. */
  readonly nests: boolean;
  /** Whether it calls `host:port` of its own accord and does without, as for telemetry. Nobody is asked about that. */
  isChatter(endpoint: string): boolean;
}

/** One command to confine. */
export interface Workload {
  readonly gate: SandboxGate;
  readonly permit: Permit;
  readonly plan: RunPlan;
  /** How to admit what the command attempts while it runs. */
  readonly admitting: AdmitOptions;
  /** The paths that remembered answers, and those for the session, open. */
  readonly answered?: readonly Grant[];
  /** Text for bash. */
  readonly script: string;
  /** The command as its caller wrote it. */
  readonly text: string;
  /** The same without its secrets, to be stored and shown. */
  readonly summary: string;
  readonly cwd: string;
  /** Passed as they are, beside those of the allow-list. */
  readonly variables: Readonly<Record<string, string>>;
  /** Set if it is started by `launchPiped`. */
  readonly input?: PipedInput | undefined;
  /** The command gets a PID namespace of its own, so none of its processes outlives it. */
  readonly isApart?: boolean;
  /** Paths that the command must read although no rule names them. */
  readonly needed?: readonly string[];
  /** The command is an MCP server, which has options of its own for what it needs. */
  readonly isServer?: boolean;
  /** Set if the command is a whole agent. */
  readonly agentHome?: AgentHome;
}

/** The sandbox's interface to the supervisor or snapshot that watches a command's changes. */
export interface Oversight {
  /** Absent under a snapshot. */
  readonly supervision?: Pick<Supervision, "launcher" | "ready" | "firstStep" | "routeWith">;
  /** Judges the changes so far. False if they were taken back. */
  checkpoint(): Promise<boolean>;
}

export interface Aftermath {
  /** Sentences on what the sandbox refused. */
  readonly notes: readonly string[];
  /** Set where processes linger. It settles when the last has ended. */
  readonly gone?: Promise<void>;
  /** The command left processes, and they were killed. */
  readonly wereEnded?: boolean;
}

export interface Confinement {
  readonly launch: Launch;
  /** Takes the place of `launch`, where a spare sandbox waits for the command. */
  readonly startSpare?: ((hasInput: boolean) => Launched) | undefined;
  /** A folder of this call's that the command sees as `$AMBIT_CALL`. It may be gone after `end`. */
  readonly folder: string;
  /** Call this when the command has exited. It kills leftover processes, unless `mayLinger`. */
  end(mayLinger: boolean): Promise<Aftermath>;
  /** A note on the ports that other calls' processes listen on, where the command cannot see those itself. */
  portOwners?(): string[];
  /** For a server: the notes on its network since this was last called. What it tries again is then recorded again. */
  takeRefusals(): string[];
  /** Kills every process of the command that still runs. */
  stopJobs(): Promise<void>;
  /** Call this last, once its processes are gone and nothing watches it any more. It does not delay the answer. */
  release?(): Promise<void>;
}

/** The sandbox that the commands of one session share. */
export interface Sandbox {
  /** Chooses which parts of the file system a command sees. */
  planMounts(workload: Workload): MountPlan;
  confine(workload: Workload, view: View, oversight: Oversight): Promise<Confinement>;
  /** False once something has killed it. */
  readonly isOpen: boolean;
  /** Whether any of its commands' processes still run. */
  readonly isBusy: boolean;
  close(): Promise<void>;
}
