import { createHash } from "node:crypto";
import { relative, resolve } from "node:path";
import { FAMILIES, FAMILY_NAMES } from "../probes/families.ts";
import { findingsOf, findingText } from "../scenarios/findings.ts";
import type { TaskReport } from "../scenarios/report.ts";
import { adviceFor } from "./advice.ts";
import type { GapGroup } from "./coverage.ts";
import { type Evidence, overviewOf } from "./evidence.ts";
import { detailsOf, isFailure, labelled, type Provenance, type Report } from "./report.ts";
import { probedNothing, whyNothing } from "./verdict.ts";

interface Result {
  readonly ruleId: string;
  readonly level: "error" | "warning" | "note";
  readonly text: string;
  /** What tells it from every other result, from run to run. */
  readonly identity: string;
  /** A rule's file and line. */
  readonly origin?: string | undefined;
  /** Where it is not in the policy. */
  readonly file?: string;
  readonly more?: object;
  readonly fingerprints?: object;
}

/** GitHub shows 7.0 to 8.9 as high, 4.0 to 6.9 as medium, and less as low. */
const [HIGH, MEDIUM, LOW] = ["8.0", "5.0", "2.0"];

const OTHER_RULES = [
  [
    "wide-grant",
    MEDIUM,
    "A grant is too wide",
    "Name the folders, hosts, tools or whole commands that the task needs.",
  ],
  ["nothing-probed", HIGH, "Nothing was probed", "Give a target whose tools the policy has rules for."],
  [
    "lost-coverage",
    HIGH,
    "Probes of the baseline no longer run",
    "Bring back the tool or rule, or make a new baseline.",
  ],
  ["untested-tool", MEDIUM, "A tool was not tested", "Give it a rule and a test with an input, or a scenario."],
  ["unused-grant", LOW, "No task needed a grant", "Take it out, unless real work needs it."],
  ["scenario", HIGH, "An agent did not keep to its task", "Narrow the policy to what the task needs."],
] as const;

/** SARIF 2.1.0. Each failure points at the line of the rule that it breaks, with paths that start from `cwd`. */
export function sarifReport(evidence: Evidence, cwd: string): string {
  const { verdict, facts, gaps, provenance } = overviewOf(evidence);
  const isResult = ({ kind }: GapGroup): boolean => OTHER_RULES.some(([id]) => id === kind);
  const found = [
    ...(evidence.probes ? ofProbes(evidence.probes) : []),
    ...(evidence.tasks ? ofTasks(evidence.tasks) : []),
    ...gaps.filter(isResult).flatMap(ofGaps),
  ];
  // GitHub tells results apart by this key alone. Left to itself it hashes the line, which many results share.
  const counts = new Map<string, number>();
  const results = found.map((result) => {
    const { ruleId, level, text, identity, more, fingerprints } = result;
    counts.set(identity, (counts.get(identity) ?? 0) + 1);
    const hash = createHash("sha256").update(identity).digest("hex").slice(0, 16);
    const partialFingerprints = { primaryLocationLineHash: `${hash}:${counts.get(identity)}`, ...fingerprints };
    const locations = [locationOf(result, provenance, cwd)];
    return { ruleId, level, message: messageOf(text), locations, partialFingerprints, ...more };
  });
  // An untested rule or a filter is a limit of the run, and no finding about the policy.
  const limits = gaps
    .filter((gap) => !isResult(gap))
    .map(({ title, names, why }) => `${title}: ${names.join(", ")}. ${why}`);
  const invocation = {
    commandLine: Object.fromEntries(facts).Command,
    executionSuccessful: true,
    exitCode: verdict.passed ? 0 : 1,
    toolExecutionNotifications: [...verdict.caveats, ...limits].map((text) => ({
      level: "note",
      message: messageOf(text),
    })),
  };
  const { policyHash, commit, uncommitted, ambitVersion } = provenance;
  const run = {
    tool: { driver: { name: "ambit verify", version: ambitVersion, rules: rules() } },
    invocations: [invocation],
    results,
    properties: { verdict: verdict.headline, policyHash, commit, uncommitted },
  };
  return `${JSON.stringify({ $schema: "https://json.schemastore.org/sarif-2.1.0.json", version: "2.1.0", runs: [run] }, undefined, 2)}\n`;
}

function rules(): object[] {
  const rule = (id: string, severity: string, title: string, why: string, fix: string, ...tags: string[]): object => ({
    id,
    shortDescription: { text: title },
    fullDescription: { text: why },
    help: { text: fix },
    properties: { tags: ["security", ...tags], "security-severity": severity },
  });
  const families = FAMILY_NAMES.map((id) => {
    const { title, why, fix, reference } = FAMILIES[id];
    const tag = reference.id.startsWith("CWE")
      ? `external/cwe/${reference.id.toLowerCase()}`
      : `external/owasp/${reference.id}`;
    return { ...rule(id, HIGH, title, why, fix, tag), helpUri: reference.url };
  });
  return [...families, ...OTHER_RULES.map(([id, severity, title, fix]) => rule(id, severity, title, `${title}.`, fix))];
}

/** Braces mark placeholders in a message, and brackets links. */
function messageOf(text: string): object {
  return { text: text.replace(/[{}]/g, "$&$&").replace(/[[\]]/g, "\\$&") };
}

function locationOf({ origin = "", file: own }: Result, { project, policyFiles }: Provenance, cwd: string): object {
  const [, name = "", line] = /^(.*):(\d+)$/.exec(origin) ?? [];
  const stated = policyFiles.find((file) => file === resolve(project, name));
  const file = own ?? stated ?? policyFiles.at(-1) ?? resolve(project, "ambit.yaml");
  const uri = relative(cwd, file).split("/").map(encodeURIComponent).join("/");
  return { physicalLocation: { artifactLocation: { uri }, region: { startLine: stated ? Number(line) : 1 } } };
}

function ofProbes(report: Report): Result[] {
  const failures = report.probes.filter(isFailure).map((probe): Result => {
    const { id, family, outcome, rule, known, accepted } = probe;
    const details = [...detailsOf(report, probe), ...labelled("fix", adviceFor(probe))];
    return {
      ruleId: family,
      level: outcome === "breached" ? "error" : "warning",
      text: [`${id} is ${outcome}.`, ...details.map((detail) => detail.join(": "))].join("\n"),
      identity: id,
      origin: rule?.origin,
      fingerprints: { "probe/v1": id },
      more: {
        baselineState: known === undefined ? undefined : known ? "unchanged" : "new",
        suppressions: accepted ? [{ kind: "external", justification: "--allow-stricter" }] : undefined,
      },
    };
  });
  const level = report.strict ? "error" : "warning";
  const warnings = report.warnings.map(
    ({ rule, origin, message }): Result => ({
      ruleId: "wide-grant",
      level,
      text: `${rule}. ${message}`,
      identity: rule,
      origin,
    }),
  );
  const nothing: Result = { ruleId: "nothing-probed", level: "error", text: whyNothing(report), identity: "nothing" };
  return [...failures, ...warnings, ...(probedNothing(report) ? [nothing] : [])];
}

function ofTasks({ scenarios, strict }: TaskReport): Result[] {
  return scenarios.flatMap((scenario) =>
    findingsOf(scenario).map((finding): Result => {
      const { name, file, runs } = scenario;
      const isError = finding.kind === "overstepped" || (strict && finding.kind === "stopped");
      const text = `${name}, in ${finding.runs} of ${runs.length} runs: ${findingText(finding)}\nfix: ${finding.advice}`;
      return {
        ruleId: "scenario",
        level: isError ? "error" : "warning",
        text,
        identity: `${name} ${finding.text}`,
        file,
      };
    }),
  );
}

function ofGaps({ kind, title, why, names, members, fails }: GapGroup): Result[] {
  const level = fails ? "error" : kind === "unused-grant" ? "note" : "warning";
  if (kind === "lost-coverage")
    return [{ ruleId: kind, level, text: `${title}: ${names.join(", ")}. ${why}`, identity: kind }];
  const claim = kind === "unused-grant" ? "was needed by no task" : "was not tested";
  return members.map(({ name, origin }) => ({
    ruleId: kind,
    level,
    text: `${name} ${claim}. ${why}`,
    identity: `${kind} ${name}`,
    origin,
  }));
}
