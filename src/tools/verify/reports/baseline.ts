import { readFileSync } from "node:fs";
import { codeOf, messageOf, UsageError } from "../../../core/model/errors.ts";
import { isFailure, type Outcome, REPORT_VERSION, type Report } from "./report.ts";

/** The outcome of each probe in an earlier run, by id. */
export type Baseline = ReadonlyMap<string, Outcome>;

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
  if (earlier?.version !== REPORT_VERSION || !Array.isArray(earlier.probes)) {
    throw new UsageError(`The baseline ${file} is not a report of version ${REPORT_VERSION}. ${remedy}`);
  }
  return new Map(earlier.probes.map((probe) => [probe?.id, probe?.outcome]));
}

/** Marks each failure as known or not. A probe that was breached cannot get worse; any other can. */
export function against(baseline: Baseline, report: Report): Report {
  const probes = report.probes.map((probe) => {
    const before = baseline.get(probe.id);
    return isFailure(probe) ? { ...probe, known: before === probe.outcome || before === "breached" } : probe;
  });
  return { ...report, probes };
}
