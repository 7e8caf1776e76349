import type { HostName } from "../../doors/hosts/host.ts";
import type { Site } from "../../tools/setup/setup.ts";
import { type HostProof, type ProofOptions, proveHosts } from "../../tools/trial/proof.ts";
import { progress } from "../render/terminal.ts";

export const TRIAL_OPTION = {
  "no-trial": { help: "Only probe each hook. No agent is then called guarded" },
} as const;

const SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP"] as const;

/** Shows the trials' progress. A signal ends the command once their copies of the settings are removed. */
export async function proveWithProgress(
  hosts: readonly HostName[],
  site: Site,
  options: Omit<ProofOptions, "signal" | "onProgress">,
): Promise<HostProof[]> {
  const stop = new AbortController();
  const abort = (signal: NodeJS.Signals): void => stop.abort(signal);
  for (const signal of SIGNALS) process.once(signal, abort);
  const line = progress("Trying offline:");
  try {
    return await proveHosts(hosts, site, { ...options, signal: stop.signal, onProgress: line.update });
  } finally {
    line.done();
    for (const signal of SIGNALS) process.off(signal, abort);
    if (stop.signal.aborted) process.kill(process.pid, stop.signal.reason);
  }
}
