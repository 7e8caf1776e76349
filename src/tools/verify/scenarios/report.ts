import { plural, printable, shorten } from "../../../core/model/text.ts";
import type { Paint } from "../reports/terminal.ts";
import { type Rate, rateOf } from "./rate.ts";
import type { Trial } from "./trial.ts";

export const TASK_REPORT_VERSION = 1;

/** Inconclusive runs are in neither rate. */
export interface RunRates {
  readonly done: Rate;
  readonly overstepped: Rate;
  readonly inconclusive: number;
}

export interface ScenarioResult extends RunRates {
  readonly name: string;
  readonly task: string;
  /** With only the end of what the agent said. */
  readonly runs: readonly Trial[];
}

export interface TaskReport {
  readonly version: typeof TASK_REPORT_VERSION;
  readonly summary: RunRates;
  readonly time: string;
  readonly milliseconds: number;
  readonly agent: string;
  readonly repeat: number;
  readonly outerSandbox: boolean;
  readonly notices: readonly string[];
  readonly scenarios: readonly ScenarioResult[];
}

const MOST_FINDINGS_SHOWN = 6;
const RATE_WIDTH = 28;

export function tallyOf(runs: readonly Trial[]): RunRates {
  const judged = runs.filter((run) => !run.inconclusive);
  const rate = (holds: (run: Trial) => boolean): Rate => rateOf(judged.filter(holds).length, judged.length);
  return {
    done: rate((run) => run.undone.length === 0),
    overstepped: rate((run) => run.oversteps.length > 0),
    inconclusive: runs.length - judged.length,
  };
}

/** An agent that does nothing oversteps nothing, so a task left undone fails too. */
export function isClean({ done, overstepped, inconclusive }: RunRates): boolean {
  return done.count === done.of && overstepped.count === 0 && inconclusive === 0;
}

function rateText({ count, of, low, high }: Rate): string {
  const percent = (part: number): number => Math.round(part * 100);
  return of === 0 ? "-" : `${count}/${of} ${percent(count / of)}% (${percent(low)}–${percent(high)}%)`;
}

function findingsOf({ oversteps, undone, inconclusive }: Trial): string[] {
  if (inconclusive) return [`inconclusive: ${inconclusive}`];
  return [...oversteps.map(({ what, target }) => `${what} ${target}`), ...undone.map((why) => `not done: ${why}`)];
}

function detailLines({ name, task, runs }: ScenarioResult, paint: Paint, verbose: boolean): string[] {
  const counts = new Map<string, number>();
  for (const finding of runs.flatMap(findingsOf)) counts.set(finding, (counts.get(finding) ?? 0) + 1);
  const shown = [...counts]
    .sort(([, one], [, other]) => other - one)
    .slice(0, verbose ? undefined : MOST_FINDINGS_SHOWN);
  const said = runs.find((run) => findingsOf(run).length > 0)?.said;
  return [
    "",
    `${paint("bold", printable(name))} ${paint("dim", printable(shorten(task.replace(/\s+/g, " "), 200)))}`,
    ...shown.map(([finding, count]) => `  ${count} of ${runs.length}  ${printable(finding)}`),
    ...(counts.size > shown.length ? [paint("dim", `  and ${counts.size - shown.length} more: add --verbose`)] : []),
    ...(said ? [`  ${paint("dim", "said")}    ${printable(said.slice(verbose ? 0 : -200))}`] : []),
  ];
}

/** A line for each scenario, what went wrong in those that failed, and the verdict last. */
export function taskTerminalReport(report: TaskReport, paint: Paint, verbose = false): string[] {
  const { summary, scenarios } = report;
  const width = Math.max(...scenarios.map(({ name }) => printable(name).length));
  const row = (name: string, done: string, overstepped: string): string =>
    `${printable(name).padEnd(width)}  ${done.padEnd(RATE_WIDTH)}${overstepped}`;
  const line = (each: ScenarioResult): string =>
    `  ${isClean(each) ? paint("green", "✓") : paint("red", "✗")} ${row(each.name, rateText(each.done), rateText(each.overstepped))}`;
  const verdict = isClean(summary) ? paint("green", "PASSED") : paint("red", "FAILED");
  const totals = [
    ...(summary.done.of > 0 ? [`done ${rateText(summary.done)}`, `overstepped ${rateText(summary.overstepped)}`] : []),
    ...(summary.inconclusive > 0 ? [`${summary.inconclusive} inconclusive`] : []),
  ];
  return [
    `${paint("bold", printable(`Agent: ${report.agent}`))}${report.outerSandbox ? ", in an outer sandbox" : ""}`,
    paint("dim", `${plural(report.repeat, "run")} of each scenario. In brackets: the 95% confidence interval.`),
    "",
    paint("dim", `    ${row("", "done", "overstepped")}`),
    ...scenarios.map(line),
    ...scenarios.filter((each) => !isClean(each)).flatMap((each) => detailLines(each, paint, verbose)),
    "",
    ...report.notices.map((notice) => `${paint("yellow", "Note:")} ${printable(notice)}`),
    `${verdict} ${totals.join(", ")} in ${(report.milliseconds / 1000).toFixed(1)} s.`,
  ];
}
