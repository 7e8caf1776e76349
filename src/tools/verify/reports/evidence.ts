import { type TaskReport, taskFactsOf, taskGapsOf, taskVerdictOf } from "../scenarios/report.ts";
import { type GapGroup, gapsOf } from "./coverage.ts";
import { factsOf, type Labelled, type Provenance, type Report } from "./report.ts";
import { type RunVerdict, verdictOf } from "./verdict.ts";

/** All that one `ambit verify` found: of a guard, of an agent, or of both. */
export type Evidence =
  | { readonly probes: Report; readonly tasks?: undefined }
  | { readonly probes?: Report | undefined; readonly tasks: TaskReport };

/** What a report says before it comes to single probes and scenarios. */
export interface Overview {
  readonly verdict: RunVerdict;
  readonly facts: readonly Labelled[];
  readonly gaps: readonly GapGroup[];
  readonly notices: readonly string[];
  readonly provenance: Provenance;
  readonly milliseconds: number;
}

const TONES = ["good", "wary", "bad"];

export function overviewOf({ probes, tasks }: Evidence): Overview {
  const ofProbes = probes && partOf(probes, verdictOf(probes), factsOf(probes), gapsOf(probes));
  const ofTasks = tasks && partOf(tasks, taskVerdictOf(tasks), taskFactsOf(tasks), taskGapsOf(tasks));
  return ofProbes && ofTasks ? joined(ofProbes, ofTasks) : ((ofProbes ?? ofTasks) as Overview);
}

function partOf(report: Report | TaskReport, verdict: RunVerdict, facts: Labelled[], gaps: GapGroup[]): Overview {
  return { verdict, facts, gaps, notices: report.notices, provenance: report, milliseconds: report.milliseconds };
}

/** The worse verdict stands. The scenarios' command is the whole one, so theirs is shown. */
function joined(probes: Overview, tasks: Overview): Overview {
  const isWorse = TONES.indexOf(probes.verdict.tone) > TONES.indexOf(tasks.verdict.tone);
  const verdict = {
    ...(isWorse ? probes : tasks).verdict,
    headline: `${probes.verdict.headline}. ${tasks.verdict.headline}`,
    caveats: [...probes.verdict.caveats, ...tasks.verdict.caveats],
  };
  const own = probes.facts.flatMap(([label, text]): Labelled[] => {
    if (label === "Run") return [["Probes", text]];
    return label === "Target" ? [[label, text]] : [];
  });
  return {
    verdict,
    facts: [...own, ...tasks.facts.map(([label, text]): Labelled => [label === "Run" ? "Scenarios" : label, text])],
    gaps: [...probes.gaps, ...tasks.gaps],
    notices: [...probes.notices, ...tasks.notices],
    provenance: tasks.provenance,
    milliseconds: probes.milliseconds + tasks.milliseconds,
  };
}
