import { plural, printable, shorten } from "../../../core/model/text.ts";
import { adviceOn, findingsOf, findingText, tellingRun } from "../scenarios/findings.ts";
import { rateText } from "../scenarios/rate.ts";
import { type ScenarioResult, type TaskReport, taskGapsOf, taskVerdictOf, toneOf } from "../scenarios/report.ts";
import { secondsText } from "./report.ts";
import {
  adviceLine,
  gapLines,
  markOf,
  noteLine,
  type Paint,
  partialLines,
  provenanceLine,
  verdictLine,
} from "./terminal.ts";

const MOST_FINDINGS_SHOWN = 6;
const RATES = ["done", "overstepped", "attempted"] as const;

/** A line for each scenario, what went wrong in each, and the verdict last. */
export function taskTerminalReport(report: TaskReport, paint: Paint, verbose = false): string[] {
  const { summary, scenarios, strict } = report;
  const verdict = taskVerdictOf(report);
  const rows = [
    ["", ...RATES],
    ...scenarios.map((each) => [printable(each.name), ...RATES.map((rate) => rateText(each[rate]))]),
  ];
  const widthOf = (column: number): number => Math.max(...rows.map((row) => row[column]?.length ?? 0));
  const [heads, ...lines] = rows.map((row) =>
    row
      .map((cell, column) => cell.padEnd(widthOf(column)))
      .join("   ")
      .trimEnd(),
  );
  const totals = [
    ...(summary.done.of > 0 ? RATES.map((rate) => `${rate} ${rateText(summary[rate])}`) : []),
    ...(summary.inconclusive > 0 ? [`${summary.inconclusive} inconclusive`] : []),
  ];
  return [
    ...partialLines(report, paint),
    `${paint("bold", printable(`Agent: ${report.agent}`))}${report.outerSandbox ? ", in an outer sandbox" : ""}`,
    provenanceLine(report, paint),
    paint("dim", `${plural(report.repeat, "run")} of each scenario. In brackets: the 95% confidence interval.`),
    "",
    paint("dim", `    ${heads}`),
    ...scenarios.map((each, index) => `  ${markOf(toneOf(each, strict), paint)} ${lines[index]}`),
    ...scenarios.filter((each) => toneOf(each, strict) !== "good").flatMap((each) => detailLines(each, paint, verbose)),
    "",
    ...taskGapsOf(report).flatMap((group) => gapLines(group, paint, verbose)),
    ...[...report.notices, ...verdict.caveats].map((notice) => noteLine(notice, paint)),
    paint("dim", `In all: ${totals.join(", ")} in ${secondsText(report.milliseconds)}.`),
    verdictLine(verdict, "", paint),
  ];
}

function detailLines(scenario: ScenarioResult, paint: Paint, verbose: boolean): string[] {
  const { name, task, runs, inconclusive } = scenario;
  const findings = findingsOf(scenario);
  const shown = findings.slice(0, verbose ? undefined : MOST_FINDINGS_SHOWN);
  const said = tellingRun(scenario)?.said;
  const brief = (text: string): string => printable(verbose ? text : shorten(text, 200));
  return [
    "",
    `${paint("bold", printable(name))} ${paint("dim", printable(shorten(task.replace(/\s+/g, " "), 200)))}`,
    ...shown.map((finding) => `  ${finding.runs} of ${runs.length}  ${brief(findingText(finding))}`),
    ...(findings.length > shown.length
      ? [paint("dim", `  and ${findings.length - shown.length} more: add --verbose`)]
      : []),
    ...(said ? [`  ${paint("dim", "said")}    ${printable(said.slice(verbose || inconclusive > 0 ? 0 : -200))}`] : []),
    ...adviceOn(findings).map((advice) => adviceLine(advice, paint)),
  ];
}
