// What a reader must know beside the outcomes, to take them for neither more nor less than they are.
import type { Operation } from "../model/operation.ts";
import type { Finding } from "../sandbox/trial.ts";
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

/** Why Ambit let scripts through on a machine without overlays, and what to do about it. */
export function withoutOverlays({ level, problem, remedy }: Finding, probes: readonly ProbeResult[]): string[] {
  if (level !== "snapshot" || !probes.some(({ tool, outcome }) => tool === "shell" && outcome === "breached"))
    return [];
  const undone = probes.filter(({ tool, outcome }) => tool === "undo" && outcome !== "skipped");
  const isRestored = undone.length > 0 && undone.every(({ outcome }) => outcome === "held");
  const sentences = [
    problem,
    "So code that Ambit cannot read writes directly, and inside a writable folder it can delete or create what the rules forbid.",
    isRestored && "In the probes, `ambit undo` restored what it deleted.",
    remedy,
    "To accept these breaches, keep a --json report and give it as --baseline.",
  ];
  return [sentences.filter(Boolean).join(" ")];
}
