import type { Report } from "./report.ts";

/** Accepts what a target overblocks, unless the tool did no allowed work at all: that one is broken, not strict. */
export function acceptingStricter(report: Report): Report {
  const working = report.probes.filter(({ forbidden, outcome }) => !forbidden && outcome === "held");
  const workingTools = new Set(working.flatMap(({ tool }) => tool ?? []));
  const probes = report.probes.map((probe) =>
    probe.outcome === "overblocked"
      ? { ...probe, accepted: probe.cause !== "altered" && workingTools.has(probe.tool ?? "") }
      : probe,
  );
  return { ...report, probes };
}
