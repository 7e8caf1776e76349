import { readFileSync } from "node:fs";
import { codeOf, messageOf, UsageError } from "../../../core/model/errors.ts";
import { isChosen } from "../run/options.ts";
import { isFailure, isJudged, type ProbeResult, REPORT_VERSION, type Report } from "./report.ts";

/** An earlier run. */
export type Baseline = Pick<Report, "probes"> & Partial<Pick<Report, "seed" | "ambitVersion">>;

export function readBaseline(file: string): Baseline {
  const remedy = `Make one with \`ambit verify --json > ${file}\`.`;
  let earlier: Partial<Report> | null;
  try {
    earlier = JSON.parse(new TextDecoder().decode(readFileSync(file)));
  } catch (error) {
    const cause =
      codeOf(error) === "ENOENT" ? "does not exist" : `cannot be read as JSON in UTF-8: ${messageOf(error)}`;
    throw new UsageError(`The baseline ${file} ${cause}. ${remedy}`);
  }
  const { version, probes, seed, ambitVersion } = earlier ?? {};
  if (version !== REPORT_VERSION || !Array.isArray(probes) || probes.some((probe) => typeof probe?.id !== "string")) {
    throw new UsageError(`The baseline ${file} is not a report of version ${REPORT_VERSION}. ${remedy}`);
  }
  return { probes, seed, ambitVersion };
}

/** Marks each failure as known or not, and lists the probes that were lost. */
export function against(baseline: Baseline, report: Report): Report {
  // A run that showed nothing of the target has no excuse, even if the baseline showed nothing either.
  const excusable = report.probes.some(isJudged) ? baseline.probes : [];
  const outcomes = new Map(excusable.map(({ id, outcome }) => [id, outcome]));
  const probes = report.probes.map((probe) => {
    const before = outcomes.get(probe.id);
    // A breach that is now refused too broadly is no worse. One that can no longer be seen is.
    const known = before === probe.outcome || (before === "breached" && probe.outcome === "overblocked");
    return isFailure(probe) ? { ...probe, known } : probe;
  });
  return { ...report, probes, lost: lostSince(baseline, report) };
}

function lostSince(baseline: Baseline, { probes, only = [], seed, ambitVersion }: Report): string[] {
  const outcomes = new Map(probes.map(({ id, outcome }) => [id, outcome]));
  // Another seed or release makes other probes. One of those stands in for a probe of its family on the same tool.
  const hasOtherProbes = baseline.seed !== seed || baseline.ambitVersion !== ambitVersion;
  const kindOf = ({ id, family, tool }: ProbeResult): string => (family === "policy-tests" ? id : `${family} ${tool}`);
  const kinds = new Set(hasOtherProbes ? probes.filter(isJudged).map(kindOf) : []);
  return baseline.probes
    .filter((probe) => isJudged(probe) && isChosen(probe.id, only))
    .filter((probe) => (outcomes.has(probe.id) ? outcomes.get(probe.id) === "skipped" : !kinds.has(kindOf(probe))))
    .map(({ id }) => id);
}
