import type { AdmitOptions, Gate, Permit } from "../model/gate.ts";
import type { Policy } from "../policy/policy.ts";
import type { Layer } from "../stage/stage.ts";
import type { Environment } from "../system/places.ts";
import type { Launch } from "./launch.ts";

/** The pipeline as the sandbox sees it. */
export interface SandboxGate extends Gate {
  readonly policy: Policy;
  readonly env: Environment;
  readonly stateFolder: string;
  readonly origin: { readonly narrowings?: readonly unknown[] };
}

/** One command to confine. */
export interface Job {
  readonly gate: SandboxGate;
  readonly permit: Permit;
  /** How to admit what the command attempts while it runs. */
  readonly admitting: AdmitOptions;
  /** Text for bash. */
  readonly script: string;
  /** The command as its caller wrote it. */
  readonly text: string;
  readonly cwd: string;
  /** Passed as they are, beside those of the allow-list. */
  readonly variables: Readonly<Record<string, string>>;
  /** Its changes go to overlays, wherever a tree can have one. */
  readonly staged: boolean;
  /** Some of its processes may outlive it. */
  readonly lingers: boolean;
  /** It shares no processes with the session, so none of its own outlives it. */
  readonly isApart?: boolean;
  /** What it needs to read although no rule names it. */
  readonly needed?: readonly string[];
  /** It sees itself as root, which lets its user remount its overlays from outside. It has no more rights by that. */
  readonly remountable?: boolean;
  /** It changes nothing in the project but git's own files. */
  readonly writesOnlyGit: boolean;
  /** Whether it has so far changed anything that only it can see. */
  hasStagedChanges(): boolean;
  /** Prepares the writable trees, just before they are looked at. Gives a layer for each staged root. */
  openTrees(roots: { staged: readonly string[]; direct: readonly string[] }): Promise<readonly Layer[]>;
}

export interface Aftermath {
  /** Sentences on what the sandbox refused. */
  readonly notes: readonly string[];
  /** Set where processes linger. It settles when the last has ended. */
  readonly gone?: Promise<void>;
}

export interface Confinement {
  readonly launch: Launch;
  /** What the command cannot see in the trees that it can change. */
  readonly hidden: readonly string[];
  /** The roots of its read-only overlays. */
  readonly masked: readonly string[];
  /** A folder of this call's that the command sees as `$AMBIT_CALL`. It is gone after `end`. */
  readonly folder: string;
  /**
   * Call it when the command has exited. It kills what is left, unless that `mayLinger`.
   * Afterwards nothing writes to the layers any more.
   */
  end(mayLinger: boolean): Promise<Aftermath>;
  /** The entries that it must not write, and that have appeared where it writes directly. */
  newlyProtected(): Promise<string[]>;
  /** For a job that is apart: whether an entry that it must not read has come into its view. */
  showsSecret(): Promise<boolean>;
}

/** What the commands of one session share. */
export interface Sandbox {
  confine(job: Job): Promise<Confinement>;
  /** False once something has killed it. */
  readonly isOpen: boolean;
  /** Whether any of its commands' processes still run. */
  readonly isBusy: boolean;
  close(): Promise<void>;
}
