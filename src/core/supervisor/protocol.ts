import type { PathFilterData } from "../decide/path-filter.ts";
import type { Effect } from "../model/effect.ts";
import type { Grant } from "../model/gate.ts";
import type { Want } from "../model/want.ts";
import type { Environment } from "../os/places.ts";
import type { PortablePolicy } from "../policy/policy.ts";
import type { CallLabel, Stamp } from "../undo/kept.ts";
import type { ReadStops } from "./kernel/filter.ts";

// The messages between a session and its supervisor.

/** The start script opens this path with the command's token after it. That shows the supervisor its mounts. */
export const GREETING = "/run/ambit/supervise-";

/** A hidden file that git tracks. Git is shown the content in the index, so that it sees no change to commit. */
export interface TrackedSecret {
  readonly path: string;
  readonly worktree: string;
  readonly blob: string;
}

/** A program has opened a banned dotenv file. */
export interface OpenedDotenv {
  readonly path: string;
  /** Tells one version of the file from another. */
  readonly state: string;
  /** The names whose stand-ins nothing will replace. */
  readonly withheld: readonly string[];
}

export interface Order {
  /** Secret, so that no other command can claim this one's rights. */
  readonly token: string;
  /** Omitted if the policy is the same as in the last order. */
  readonly policy?: PortablePolicy;
  readonly env: Environment;
  readonly stateFolder: string;
  /** The list of the files that the session made. */
  readonly createdFile: string;
  readonly trees: { readonly readable: readonly string[]; readonly writable: readonly string[] };
  readonly reading: PathFilterData;
  readonly reads: ReadStops;
  /** New entries that the command makes in a private folder. They are judged as they are moved to the host. */
  readonly byName: readonly string[];
  /** Set for a whole agent: the private folders in which it keeps its own state. */
  readonly agentFolders?: readonly string[];
  /** The folders in which package managers keep their downloads. */
  readonly stores: readonly string[];
  /** The variables that the command does not get, and that the agent has not been told of. */
  readonly withheld: readonly string[];
  /** The hidden files in the trees that people work in. */
  readonly maskedFiles: readonly string[];
  /** The banned files over which a copy without their secrets is mounted. */
  readonly scrubbedFiles: readonly string[];
  readonly trackedSecrets: readonly TrackedSecret[];
  /** Hard links to hidden files, under names that the policy allows. */
  readonly linkedSecrets: readonly string[];
  /** Whether a banned dotenv file shows its plain settings. */
  readonly showsDotenv: boolean;
  /** Files that the command's text overwrites outright, so nothing is lost by its not having read them. */
  readonly replaced: readonly string[];
  /** Its text has git delete branches, tags, stashes or worktrees, and that has been decided. */
  readonly removesRefs: boolean;
  /** A descriptor of the session's process. The greeting opens a copy, since a spare sandbox began without it. */
  readonly input?: number | undefined;
  readonly label: CallLabel;
  readonly grants: readonly Grant[];
  /** Those that outlast the call. */
  readonly jobGrants: readonly Grant[];
}

/** A change to a protected file that was reported to the program as made, but waits for a person. */
export interface Deferred {
  readonly path: string;
  /** Base64. Without it the file is to be deleted. */
  readonly content?: string;
  readonly mode: number;
  /** What to judge. */
  readonly effect: Effect;
  /** The file's state when the program first changed it. Anything else is a person's later work. */
  readonly found: Stamp | undefined;
  /** It sets up git's hooks, so it waits alone, and the call's other changes stand. */
  readonly isHookSetup?: boolean;
  /** For git's config: the new `core.hooksPath`, or "" for none. Nothing else in the file changes. */
  readonly hooksPath?: string;
}

/** What a command did during one call, or as a job between calls. */
export interface Report {
  /** The disk was too full to log how the call left its files. */
  readonly lacksFinalState?: boolean;
  /** The id of its undo record, if it has one. */
  readonly undoId?: string;
  /** The outermost paths that it changed. */
  readonly changed: readonly string[];
  /** How many entries it changed, without git's own and the folders that hold others. */
  readonly count: number;
  /** The paths that it deleted although no rule allows that. */
  readonly provisional: readonly { readonly path: string; readonly byGit: boolean }[];
  readonly deferred: readonly Deferred[];
  readonly grants: readonly Grant[];
}

/** Where a program wants to connect outside the sandbox. `from` is the port that its socket has. */
export type Destination =
  | { readonly kind: "tcp"; readonly host: string; readonly port: number; readonly from: number }
  | { readonly kind: "unix"; readonly path: string }
  | { readonly kind: "dns" };

/** The port of the session's loopback that leads there, which is 0 for a Unix socket, or why there is none. */
export type Route =
  | { readonly port: number }
  | {
      readonly error: "ECONNREFUSED" | "ETIMEDOUT" | "ENETUNREACH" | "EHOSTUNREACH" | "ENOENT";
      readonly note?: string;
    };

export type Router = (to: Destination) => Promise<Route>;

export interface SupervisorMethods {
  /** Gives the socket of the launcher for the command. Until `begin`, it is treated as a job. */
  start(order: Order): Promise<string>;
  /** A call begins. Until it is settled, deletes can be made provisionally. */
  begin(token: string, label: CallLabel, grants: readonly Grant[]): void;
  settle(token: string): Report;
  /** Ends a job's undo record and begins one under `label`, in which it has these grants in place of earlier ones. */
  renew(token: string, label: CallLabel, grants: readonly Grant[]): void;
  /** The command's last process has ended. */
  forget(token: string): void;
  /** The session is about to disconnect. It lives on, and judges any unfinished call by the undo log. */
  leave(): void;
}

export interface SessionMethods {
  /** Has the pipeline decide changes. Returns the grants that a person gave, or none after a refusal. */
  ask(token: string, effects: readonly Effect[]): Promise<readonly Grant[]>;
  /** Has a connection decided. */
  route(token: string, to: Destination): Promise<Route>;
  /** A sentence for the agent. */
  note(token: string, text: string): void;
  opened(token: string, file: OpenedDotenv): void;
  want(token: string, want: Want): void;
  /** What a job has done since its last report. */
  report(token: string, report: Report): void;
  /** A command made this socket, so it is no way out of the sandbox. */
  bound(identity: string): void;
}
