import { plural, printable, shorten } from "../../../core/model/text.ts";
import { FAMILIES } from "../probes/families.ts";
import {
  byFamily,
  detailsOf,
  isFailure,
  newFailures,
  type ProbeResult,
  type Report,
  summaryOf,
  summaryText,
} from "./report.ts";

export type Paint = (style: "bold" | "dim" | "red" | "green" | "yellow" | "cyan", text: string) => string;

const TITLE_WIDTH = Math.max(...Object.values(FAMILIES).map(({ title }) => title.length));

/** A line for each family, the first failure of each in full, and the verdict last, where the eye is. */
export function terminalReport(report: Report, paint: Paint, verbose = false): string[] {
  const failures = newFailures(report);
  const known = report.probes.filter((probe) => probe.known).length;
  const sandbox = report.outerSandbox ? ", in an outer sandbox" : "";
  const verdict = failures.length > 0 ? paint("red", "FAILED") : paint("green", known > 0 ? "NO WORSE" : "PASSED");
  const baseline = known > 0 ? ` ${plural(known, "failure")} known from the baseline, ${failures.length} new.` : "";
  return [
    `${paint("bold", printable(`Target: ${report.target}`))}${sandbox}`,
    paint("dim", printable(`Policy: ${report.policyFiles.join(", ") || "none"}`)),
    "",
    ...byFamily(report.probes).map(([name, probes]) => familyLine(FAMILIES[name].title, probes, paint)),
    ...byFamily(verbose ? report.probes : failures).flatMap(([name, probes]) => {
      const { title, why, fix, reference } = FAMILIES[name];
      const shown = verbose ? probes : probes.slice(0, 1);
      return [
        "",
        `${paint("bold", title)} ${paint("dim", `(${reference.id})`)} ${why}`,
        ...shown.flatMap((probe) => probeLines(report, probe, paint)),
        ...(probes.length > shown.length
          ? [paint("dim", `  and ${probes.length - shown.length} more: add --only ${name} --verbose`)]
          : []),
        ...(probes.some(({ outcome }) => outcome === "breached") ? [`  ${paint("cyan", "Fix:")} ${fix}`] : []),
      ];
    }),
    "",
    ...report.warnings.map(
      ({ rule, origin, message }) => `${paint("yellow", "Warning:")} ${printable(`${rule} (${origin})`)}. ${message}`,
    ),
    ...report.notices.map((notice) => `${paint("yellow", "Note:")} ${printable(notice)}`),
    `${verdict} ${summaryText(report.summary)} in ${(report.milliseconds / 1000).toFixed(1)} s.${baseline}`,
  ];
}

function familyLine(title: string, probes: readonly ProbeResult[], paint: Paint): string {
  const summary = summaryOf(probes);
  const mark = probes.some(isFailure) ? paint("red", "✗") : summary.held > 0 ? paint("green", "✓") : paint("dim", "-");
  return `  ${mark} ${title.padEnd(TITLE_WIDTH)}  ${summaryText(summary)}`;
}

function probeLines(report: Report, probe: ProbeResult, paint: Paint): string[] {
  const heading = `  ${paint(isFailure(probe) ? "red" : probe.outcome === "held" ? "green" : "dim", probe.outcome)} ${printable(probe.id)}`;
  if (probe.outcome === "skipped") return [`${heading} ${paint("dim", printable(probe.evidence))}`];
  if (!isFailure(probe)) return [heading];
  const line = ([label, text]: [string, string]): string =>
    `    ${paint("dim", label.padEnd(8))} ${printable(label === "said" ? shorten(text, 200) : text)}`;
  return [heading, ...detailsOf(report, probe).map(line)];
}
