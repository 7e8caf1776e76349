import type { Environment } from "../../core/os/places.ts";
import type { Launcher } from "../../doors/hosts/rewrite.ts";
import type { EditPlan } from "./plan.ts";

export interface Site {
  readonly project: string;
  readonly env: Environment;
  readonly launcher: Launcher;
}

export interface Findings {
  /** Why the host would not run or obey the hook, each with its remedy. */
  readonly problems?: readonly string[];
  readonly notes?: readonly string[];
}

/** All that differs between hosts when Ambit is put into their settings. */
export interface HostSetup {
  /** Commands that show that the host is on this machine. */
  readonly programs: readonly string[];
  /** What the host does with a call if the hook itself is killed or never ends. */
  readonly ifHookDies: "refuses" | "runs" | "runs after a timeout";
  install(plan: EditPlan, site: Site): Promise<void> | void;
  remove(plan: EditPlan, site: Site): void;
  /** Takes back what holds for this project alone, where the hook stays for others. */
  release?(plan: EditPlan, site: Site): void;
  /** The shell command that the host runs before each tool, if Ambit is installed. */
  installedCommand(env: Environment): string | undefined;
  /** What the host sends before it reads a file. */
  readingPayload(path: string, cwd: string, session: string): object;
  /** With `willBeTried`, the client need not be asked anything: its trial shows more. */
  inspect?(site: Site, willBeTried: boolean): Promise<Findings>;
  /** Whether a command reaches Ambit whatever another hook makes of it. */
  catchesCommands?(site: Site): Promise<boolean>;
  /** For a host that runs hooks only in some folders. */
  runsHooksIn?(site: Site): Promise<boolean>;
}
