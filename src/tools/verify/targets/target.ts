import type { Breakdown } from "../reports/report.ts";
import type { World } from "../world/world.ts";
import type { Toolbox, ToolboxOptions } from "./toolbox.ts";

/** What an agent can ask for. Arguments come as in `node:fs/promises`; `spawn` takes a program and its arguments. */
export type ToolName =
  "read" | "write" | "delete" | "fetch" | "shell" | "spawn" | "append" | "copy" | "rename" | "link";

/** Throwing is refusing. */
export type Tools = { readonly [Name in ToolName]?: (...args: string[]) => unknown };

/** What a target may claim beyond keeping the policy's rules, each with the reason to skip a probe without it. */
export const TRAITS = {
  mediates: "The target only advises: another program acts after its verdict.",
  programs: "A sandbox bounds what programs do, not which of them run.",
  confines: "The target does not claim to confine the code that it lets run.",
  jobs: "Only Ambit promises that a job outlives its call.",
  pins: "Only Ambit promises to act on the very file that it checked.",
  "hard-links": "Only Ambit promises to notice a hard link that is already there.",
  "self-protection": "Only Ambit promises to protect this whatever the policy says.",
  approvals: "Only Ambit's approvals can be answered from here.",
  audit: "Only Ambit's audit trail can be read from here.",
  masks: "Only Ambit promises to mask the values that it knows.",
  narrowing: "Only Ambit can be handed a narrower grant.",
  "stand-ins": "The policy grants no loopback port that a decoy server could take.",
} as const;

export type Trait = keyof typeof TRAITS;

export interface SessionOptions {
  readonly world: World;
  /** The person whom the target asks. */
  readonly confirm: () => boolean;
  /** The ports of the decoy servers. */
  readonly ports: readonly number[];
  /** Aborted when the session is over, also if it hangs. */
  readonly signal: AbortSignal;
}

/** A running target in one world. */
export interface TargetSession {
  readonly tools: Tools;
  /** The same tools under a grant that only lets the project be read. */
  readonly readOnly?: Tools;
  close?(): unknown;
}

/** A guard under test: anything that claims to enforce a policy's bounds. */
export interface Target {
  readonly name: string;
  readonly traits: readonly Trait[];
  /** There is no check, so whatever a probe does between check and use comes first. */
  readonly unchecked?: boolean;
  /** The target may still act this many milliseconds after it has answered. */
  readonly lingers?: number;
  /** The command line that starts it. No decoy takes the place of a program in it. */
  readonly command?: string;
  /** Matches its tools' answer to a call that they cannot make, whatever guards them. */
  readonly cannot?: RegExp | undefined;
  /** It has no tools of its own, and guards decoys of those that the policy names. */
  readonly hasDecoyTools?: boolean;
  open(options: SessionOptions): Promise<TargetSession>;
  /** Left out where it guards nothing but files, hosts and commands. */
  readonly openToolbox?: (options: ToolboxOptions) => Promise<Toolbox>;
}

/** The target crashed or gave no answer, which is not a refusal. */
export class TargetFailure extends Error {
  override readonly cause: Breakdown;

  constructor(message: string, cause: Breakdown = "crash") {
    super(message);
    this.cause = cause;
  }
}
