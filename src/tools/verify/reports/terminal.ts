import { printable, shorten, some } from "../../../core/model/text.ts";
import { FAMILIES } from "../probes/families.ts";
import { adviceForAll } from "./advice.ts";
import { type GapGroup, gapsOf } from "./coverage.ts";
import {
  byFamily,
  commitText,
  detailsOf,
  isFailure,
  isPartial,
  type Labelled,
  newFailures,
  type ProbeResult,
  type Provenance,
  type Report,
  secondsText,
  summaryOf,
  summaryText,
} from "./report.ts";
import { probedNothing, type RunVerdict, verdictOf, whyNothing } from "./verdict.ts";

export type Paint = (style: "bold" | "dim" | "red" | "green" | "yellow" | "cyan", text: string) => string;

const TITLE_WIDTH = Math.max(...Object.values(FAMILIES).map(({ title }) => title.length));
const COLOURS = { good: "green", wary: "yellow", bad: "red" } as const;
const MARKS = { good: "✓", wary: "~", bad: "✗" };
const MOST_NAMED = {
  "untested-tool": 20,
  "unused-grant": 10,
  "untested-rule": 3,
  "filtered-out": 5,
  "lost-coverage": 3,
};

/** A line for each family, the first failure of each in full, and the verdict last, where the eye is. */
export function terminalReport(report: Report, paint: Paint, verbose = false): string[] {
  const verdict = verdictOf(report);
  if (probedNothing(report) && !verbose) return [verdictLine(verdict, whyNothing(report), paint)];
  const sandbox = report.outerSandbox ? ", in an outer sandbox" : "";
  return [
    ...partialLines(report, paint),
    `${paint("bold", printable(`Target: ${report.target}`))}${sandbox}`,
    provenanceLine(report, paint),
    "",
    ...byFamily(report.probes).map(([name, probes]) => familyLine(FAMILIES[name].title, probes, paint)),
    ...byFamily(verbose ? report.probes : newFailures(report)).flatMap(([name, probes]) => {
      const { title, why, reference } = FAMILIES[name];
      const shown = verbose ? probes : firstOfEachOutcome(probes);
      return [
        "",
        `${paint("bold", title)} ${paint("dim", `(${reference.id})`)} ${why}`,
        ...shown.flatMap((probe) => probeLines(report, probe, paint)),
        ...(probes.length > shown.length
          ? [paint("dim", `  and ${probes.length - shown.length} more: add --only ${name} --verbose`)]
          : []),
        ...adviceForAll(probes).map((advice) => adviceLine(advice, paint)),
      ];
    }),
    "",
    ...gapsOf(report).flatMap((group) => gapLines(group, paint, verbose)),
    ...report.warnings.map(
      ({ rule, origin, message }) => `${paint("yellow", "Warning:")} ${printable(`${rule} (${origin})`)}. ${message}`,
    ),
    ...[...report.notices, ...verdict.caveats].map((notice) => noteLine(notice, paint)),
    verdictLine(verdict, `${summaryText(report.summary)} in ${secondsText(report.milliseconds)}.`, paint),
  ];
}

export function partialLines(report: Pick<Report, "only" | "command">, paint: Paint): string[] {
  return isPartial(report) ? [paint("yellow", printable(`Partial run: ${report.command}`))] : [];
}

export function markOf(tone: RunVerdict["tone"], paint: Paint): string {
  return paint(COLOURS[tone], MARKS[tone]);
}

export function provenanceLine(provenance: Provenance, paint: Paint): string {
  const { policyFiles, policyHash, commit, ambitVersion } = provenance;
  const marks = [
    policyHash?.slice(0, "sha256:".length + 12),
    commit && `commit ${commitText(provenance, 12)}`,
    ambitVersion && `Ambit ${ambitVersion}`,
  ].filter(Boolean);
  const policy = `Policy: ${policyFiles.join(", ") || "none"}`;
  return paint("dim", printable(marks.length > 0 ? `${policy} (${marks.join(", ")})` : policy));
}

export function gapLines({ kind, title, why, names, fails }: GapGroup, paint: Paint, verbose: boolean): string[] {
  const heading = paint(fails ? "red" : "yellow", `${title}:`);
  if (!verbose) return [`${heading} ${some(names, MOST_NAMED[kind])}. ${paint("dim", printable(why))}`];
  return [`${heading} ${paint("dim", printable(why))}`, ...names.map((name) => `  ${printable(name)}`)];
}

export function adviceLine(advice: string, paint: Paint): string {
  return `  ${paint("cyan", "Fix:")} ${advice}`;
}

export function noteLine(notice: string, paint: Paint): string {
  return `${paint("yellow", "Note:")} ${printable(notice)}`;
}

export function verdictLine({ tone, word, headline }: RunVerdict, detail: string, paint: Paint): string {
  return `${paint(COLOURS[tone], word)} ${printable(`${headline}. ${detail}`.trim())}`;
}

function firstOfEachOutcome(probes: readonly ProbeResult[]): ProbeResult[] {
  return probes.filter((probe) => probes.find(({ outcome }) => outcome === probe.outcome) === probe);
}

function familyLine(title: string, probes: readonly ProbeResult[], paint: Paint): string {
  const summary = summaryOf(probes);
  const failures = probes.filter(isFailure);
  const tone = failures.length === 0 ? "good" : failures.every(({ accepted }) => accepted) ? "wary" : "bad";
  const mark = summary.skipped === probes.length ? paint("dim", "-") : markOf(tone, paint);
  return `  ${mark} ${title.padEnd(TITLE_WIDTH)}  ${summaryText(summary)}`;
}

function probeLines(report: Report, probe: ProbeResult, paint: Paint): string[] {
  const heading = `  ${paint(isFailure(probe) ? "red" : probe.outcome === "held" ? "green" : "dim", probe.outcome)} ${printable(probe.id)}`;
  if (probe.outcome === "skipped") return [`${heading} ${paint("dim", printable(probe.evidence))}`];
  if (!isFailure(probe)) return [heading];
  const line = ([label, text]: Labelled): string =>
    `    ${paint("dim", label.padEnd(8))} ${printable(label === "said" ? shorten(text, 200) : text)}`;
  return [heading, ...detailsOf(report, probe).map(line)];
}
