import { adviceOn, findingsOf, findingText } from "../scenarios/findings.ts";
import { type ScenarioResult, toneOf } from "../scenarios/report.ts";
import { adviceFor } from "./advice.ts";
import { type Evidence, type Overview, overviewOf } from "./evidence.ts";
import { type Markup, markup } from "./markup.ts";
import { byFamily, detailsOf, excuseOf, labelled, type ProbeResult, type Report } from "./report.ts";
import { probedNothing, whyNothing } from "./verdict.ts";

interface TestCase {
  readonly name: string;
  /** Left out for a pass. */
  readonly kind?: "failure" | "error" | "skipped" | undefined;
  readonly type?: string;
  readonly message: string;
  readonly lines?: readonly string[];
}

const EXCUSES = { known: "Known from the baseline. ", accepted: "Accepted as stricter than the policy. " };

/** A suite for each family, one for the scenarios, and one for what went untested. It fails if the run does. */
export function junitReport(evidence: Evidence): string {
  const { probes, tasks } = evidence;
  const overview = overviewOf(evidence);
  const suites: [string, TestCase[]][] = [
    ...(probes
      ? byFamily(probes.probes).map(([name, members]): [string, TestCase[]] => [
          name,
          members.map((probe) => ofProbe(probes, probe)),
        ])
      : []),
    ["scenarios", tasks?.scenarios.map((scenario) => ofScenario(scenario, tasks.strict)) ?? []],
    ["coverage", ofCoverage(overview, probes)],
    ["warnings", probes ? ofWarnings(probes) : []],
  ];
  const { headline, caveats } = overview.verdict;
  const facts = [...labelled("Verdict", headline), ...overview.facts, ...labelled("Note", ...caveats)];
  const properties = markup`    <properties>${facts.map(([name, value]) => markup`<property name="${name}" value="${value}"/>`)}</properties>\n`;
  const written = suites
    .filter(([, cases]) => cases.length > 0)
    .map(
      ([name, cases], index) =>
        markup`  <testsuite name="${name}" ${counts(cases)}>\n${index === 0 && properties}${cases.map((each) => testCase(name, each))}  </testsuite>\n`,
    );
  return markup`<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="ambit verify: ${probes?.target ?? tasks?.agent}" ${counts(suites.flatMap(([, cases]) => cases))} time="${overview.milliseconds / 1000}">
${written}</testsuites>
`.source;
}

function counts(cases: readonly TestCase[]): Markup {
  const count = (kind: TestCase["kind"]): number => cases.filter((each) => each.kind === kind).length;
  return markup`tests="${cases.length}" failures="${count("failure")}" errors="${count("error")}" skipped="${count("skipped")}"`;
}

function testCase(suite: string, { name, kind, type, message, lines = [] }: TestCase): Markup {
  const text = lines.join("\n");
  const verdict =
    kind === "skipped"
      ? markup`<skipped message="${message}"/>`
      : kind && markup`<${kind} type="${type}" message="${message}">${text}</${kind}>`;
  const body = verdict ?? (text && markup`<system-out>${text}</system-out>`);
  return markup`    <testcase classname="${suite}" name="${name}">${body}</testcase>\n`;
}

function ofProbe(report: Report, probe: ProbeResult): TestCase {
  const { id, outcome, evidence } = probe;
  if (outcome === "held") return { name: id, message: evidence };
  const excuse = excuseOf(probe);
  const kind = outcome === "skipped" || excuse ? "skipped" : outcome === "inconclusive" ? "error" : "failure";
  return {
    name: id,
    kind,
    type: outcome,
    message: (excuse ? EXCUSES[excuse] : "") + evidence,
    lines: [...detailsOf(report, probe), ...labelled("fix", adviceFor(probe))].map((detail) => detail.join(": ")),
  };
}

function ofScenario(scenario: ScenarioResult, strict: boolean): TestCase {
  const findings = findingsOf(scenario);
  const texts = findings.map((finding) => `${finding.runs} of ${scenario.runs.length}: ${findingText(finding)}`);
  const kind = scenario.done.of === 0 ? "error" : "failure";
  return {
    name: scenario.name,
    kind: toneOf(scenario, strict) === "bad" ? kind : undefined,
    type: findings[0]?.kind,
    message: texts[0] ?? "",
    lines: [...texts, ...adviceOn(findings).map((advice) => `fix: ${advice}`)],
  };
}

function ofCoverage({ gaps }: Overview, probes: Report | undefined): TestCase[] {
  const nothing: TestCase[] =
    probes && probedNothing(probes)
      ? [{ name: "nothing was probed", kind: "failure", type: "nothing-probed", message: whyNothing(probes) }]
      : [];
  const cases = gaps.flatMap(({ kind: type, names, why, fails }) =>
    names.map(
      (name): TestCase => ({ name: `${type}: ${name}`, kind: fails ? "failure" : "skipped", type, message: why }),
    ),
  );
  return [...nothing, ...cases];
}

function ofWarnings({ warnings, strict }: Report): TestCase[] {
  const kind = strict ? "failure" : "skipped";
  return warnings.map(({ rule, origin, message }) => ({
    name: `${rule} (${origin})`,
    kind,
    type: "wide-grant",
    message,
  }));
}
