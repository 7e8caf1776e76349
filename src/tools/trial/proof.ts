import { messageOf } from "../../core/model/errors.ts";
import type { SandboxLevel } from "../../core/sandbox/level.ts";
import type { HostName } from "../../doors/hosts/host.ts";
import { HOSTS } from "../../doors/hosts/hosts.ts";
import { type HostReport, inspectHost } from "../setup/inspect.ts";
import type { Site } from "../setup/setup.ts";
import { SETUPS } from "../setup/setups.ts";
import { CLIENTS, type ClientName } from "../verify/clients/clients.ts";
import { enclosureProblem } from "./enclosure.ts";
import { programOn } from "./programs.ts";
import { type Trial, tryClient } from "./trial.ts";

export interface HostProof extends HostReport {
  /** Only `held` shows that the host is guarded. */
  readonly trial: Trial["outcome"] | "not tried";
  /** Why a hook that refused its probe got no trial. */
  readonly whyNotTried?: string | undefined;
}

export interface ProofOptions {
  readonly level: SandboxLevel;
  /** A sound policy applies at the site. */
  readonly isGuarded: boolean;
  readonly skipsTrial: boolean;
  readonly signal: AbortSignal;
  onProgress(status: string): void;
}

/** Inspects each host's hook, and tries those that pass with their installed clients, side by side. */
export function proveHosts(hosts: readonly HostName[], site: Site, options: ProofOptions): Promise<HostProof[]> {
  const { level, isGuarded, signal } = options;
  const running = new Map<string, string>();
  let nesting: { problem: string | undefined } | undefined;

  function show(host: HostName, status: string | undefined): void {
    if (status) running.set(host, `${HOSTS[host].title} ${status}`);
    else running.delete(host);
    options.onProgress([...running.values()].join(", "));
  }

  async function obstacleTo(host: HostName): Promise<string | undefined> {
    if (options.skipsTrial) return "--no-trial was given";
    if (!hasClient(host)) return "it cannot be run on a scripted model";
    if (!programOn(site, CLIENTS[host].program)) return `\`${CLIENTS[host].program}\` is not on the PATH`;
    if (process.platform !== "linux" || level === "none") return "a trial needs Linux and a bubblewrap that works";
    if ((await SETUPS[host].runsHooksIn?.(site)) === false) return "it does not trust this folder";
    nesting ??= { problem: enclosureProblem(site.env) };
    return nesting.problem && `the sandbox for a trial does not start here (${nesting.problem})`;
  }

  async function prove(host: HostName): Promise<HostProof> {
    const obstacle = await obstacleTo(host).catch(messageOf);
    const report = await inspectHost(host, site, level, isGuarded, obstacle === undefined);
    if (!report.obeyed) return { ...report, trial: "not tried" };
    if (obstacle || !hasClient(host)) return { ...report, trial: "not tried", whyNotTried: obstacle };
    show(host, "starts");
    const { outcome, problems } = await tryClient(host, site, {
      client: programOn(site, CLIENTS[host].program) ?? "",
      signal,
      onStep: (done, all) => show(host, `${done}/${all}`),
    }).catch((error): Trial => ({ outcome: "unproven", problems: [messageOf(error)] }));
    show(host, undefined);
    return { ...report, obeyed: outcome === "held", trial: outcome, problems };
  }

  return Promise.all(hosts.map(prove));
}

function hasClient(host: HostName): host is ClientName {
  return host in CLIENTS;
}
