import { shellQuote } from "../../../core/model/text.ts";
import type { Intent } from "../bounds/intent.ts";
import { ruleOf } from "../run/judge.ts";
import { coverageOf, type Inventory, type OfferedTool } from "./coverage.ts";
import { AMBIT_ITSELF, byFamily, type Provenance, REPORT_VERSION, type Report, summaryOf } from "./report.ts";

/** What a run found, and what it was given. */
export interface FinishedRun
  extends Pick<Report, "target" | "seed" | "outerSandbox" | "notices" | "warnings" | "probes">,
    Omit<Inventory, "rules"> {
  readonly provenance: Provenance;
  readonly intent: Intent;
  /** Milliseconds since the epoch. */
  readonly started: number;
  /** The command that makes the run again, without `--only`. */
  readonly command: string;
}

const NOT_THE_APPLICATION =
  "Only Ambit's decision was tested, not whether your application asks for it. Give the tools to `--module` or `--mcp`.";

export function reportOf(run: FinishedRun): Report {
  const { provenance, intent, started, target, seed, outerSandbox, command, only, notices, warnings } = run;
  const probes = byFamily(run.probes).flatMap(([, members]) => members);
  const rules = intent.rules.flatMap((rule) => (rule.builtIn ? [] : (ruleOf(rule) ?? [])));
  const tools = target === AMBIT_ITSELF ? applicationTools(intent) : run.tools;
  return {
    version: REPORT_VERSION,
    summary: summaryOf(probes),
    time: new Date(started).toISOString(),
    milliseconds: Date.now() - started,
    ...provenance,
    target,
    seed,
    outerSandbox,
    command: [command, ...only.map((start) => `--only ${shellQuote(start)}`)].join(" "),
    rerun: command,
    only,
    coverage: coverageOf(probes, { ...run, tools, rules }),
    notices,
    warnings,
    probes,
  };
}

/** The tools that a policy lets run. They are the application's, so no probe of Ambit stands for one. */
function applicationTools({ rules }: Intent): OfferedTool[] {
  const names = rules.filter(({ op, verdict }) => op === "tool" && verdict !== "deny").map(({ match }) => match);
  return [...new Set(names)].map((name) => ({ name, as: null, why: NOT_THE_APPLICATION }));
}
