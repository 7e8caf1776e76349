import type { Entry, SessionDetail } from "./shapes.ts";

/** The hosts that some calls were let to reach, or were kept from, the busiest first. */
export function hostsOf(entries: readonly Entry[]): SessionDetail["hosts"] {
  const hosts = new Map<string, { host: string; reached: number; refused: number }>();
  for (const { record, outcome } of entries) {
    if (outcome === "by-person") continue;
    const isRefused = record.result === "denied";
    for (const { op, target, verdict } of record.details.effects ?? [record]) {
      // What a confined command's words name is only a plan: each connection that it makes has a record of its own.
      if (op !== "network" || (isRefused ? verdict === "allow" : record.details.confined)) continue;
      const host = hostIn(target);
      const counts = hosts.get(host) ?? { host, reached: 0, refused: 0 };
      counts[isRefused ? "refused" : "reached"]++;
      hosts.set(host, counts);
    }
  }
  return [...hosts.values()].sort((a, b) => b.reached + b.refused - a.reached - a.refused);
}

/** A target is a URL, or a host with its port. The usual ports are left out. */
function hostIn(target: string): string {
  const host = target.includes("://") && URL.canParse(target) ? new URL(target).host : target;
  return host.replace(/:(80|443)$/, "");
}
