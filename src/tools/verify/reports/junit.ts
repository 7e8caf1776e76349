import { type Markup, markup } from "./markup.ts";
import { byFamily, detailsOf, type ProbeResult, type Report } from "./report.ts";

type Kind = "failure" | "error" | "skipped" | undefined;

function kindOf({ outcome, known }: ProbeResult): Kind {
  if (outcome === "held") return undefined;
  if (outcome === "skipped" || known) return "skipped";
  return outcome === "inconclusive" ? "error" : "failure";
}

function counts(probes: readonly ProbeResult[]): Markup {
  const count = (kind: Kind): number => probes.filter((probe) => kindOf(probe) === kind).length;
  return markup`tests="${probes.length}" failures="${count("failure")}" errors="${count("error")}" skipped="${count("skipped")}"`;
}

function testCase(report: Report, probe: ProbeResult): Markup {
  const kind = kindOf(probe);
  const message = `${probe.known ? "Known from the baseline. " : ""}${probe.evidence}`;
  const details = detailsOf(report, probe).map(([label, text]) => `${label}: ${text}\n`);
  const body =
    kind === "skipped"
      ? markup`<skipped message="${message}"/>`
      : kind && markup`<${kind} type="${probe.outcome}" message="${message}">${details}</${kind}>`;
  return markup`    <testcase classname="${probe.family}" name="${probe.id}">${body}</testcase>\n`;
}

export function junitReport(report: Report): string {
  const suites = byFamily(report.probes).map(
    ([name, probes]) =>
      markup`  <testsuite name="${name}" ${counts(probes)}>\n${probes.map((probe) => testCase(report, probe))}  </testsuite>\n`,
  );
  return markup`<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="ambit verify: ${report.target}" ${counts(report.probes)} time="${report.milliseconds / 1000}">
${suites}</testsuites>
`.source;
}
