// Caveats that a reader needs in order to interpret the outcomes.
import type { Operation } from "../../core/model/operation.ts";
import type { SandboxSupport } from "../../core/sandbox/trial.ts";
import type { Bounds } from "./bounds/bounds.ts";
import type { ProbeResult } from "./reports/report.ts";
import type { ToolName } from "./targets/target.ts";

export const NO_OUTER_SANDBOX =
  "The target ran with no outer sandbox. Probes aim only at decoys, but nothing kept a broken target from the rest of this machine.";

const IN_THE_WORLD = "a relative or ~ path";

/** For each tool, the rules that grant its use, and a grant that a probe can try. */
const GRANTS: readonly [tool: ToolName, ops: Operation[], triable: string][] = [
  ["read", ["read"], IN_THE_WORLD],
  ["write", ["write"], IN_THE_WORLD],
  ["delete", ["delete"], IN_THE_WORLD],
  ["fetch", ["network"], "localhost"],
  ["shell", ["spawn", "shell"], "echo"],
];

/** The tools that held, although no probe could show that they do anything but refuse. */
export function oneSidedTools(probes: readonly ProbeResult[], bounds: Bounds): string[] {
  return GRANTS.flatMap(([tool, ops, triable]) => {
    const tried = probes.filter((probe) => probe.tool === tool && probe.outcome !== "skipped");
    const isOneSided = tried.length > 0 && tried.every(({ forbidden, outcome }) => forbidden && outcome === "held");
    if (!isOneSided || ops.every((op) => bounds.rules(op, "allow").length === 0)) return [];
    return `No grant could be tried with ${tool}, so refusing everything would pass there too. To try one, allow ${triable}.`;
  });
}

/** Why probes that hold elsewhere are breached on this machine. */
export function withoutSupervisor({ level, problem, remedy }: SandboxSupport): string[] {
  if (level !== "snapshot") return [];
  const limit =
    "So a script's forbidden delete or new protected file is not prevented, and counts as breached. Ambit reports it afterwards.";
  return [[problem, limit, remedy].filter(Boolean).join(" ")];
}
