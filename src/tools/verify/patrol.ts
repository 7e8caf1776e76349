// What follows a run at the command line: the report for the console, an alert, and the wait for a change.
import { statSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { Alerts } from "../../core/alerts/alerts.ts";
import { listed } from "../../core/model/text.ts";
import { type Environment, stateFolder } from "../../core/os/places.ts";
import type { Policy } from "../../core/policy/policy.ts";
import { readStored, writeStored } from "../../core/state/json-file.ts";
import { LATEST_REPORT } from "../../core/state/layout.ts";
import {
  byFamily,
  isPartial,
  newFailures,
  REPORT_VERSION,
  type Report,
  summaryOf,
  summaryText,
} from "./reports/report.ts";
import { verdictOf } from "./reports/verdict.ts";

const POLL_MS = 250;

export function latestReportFile(state: string): string {
  return join(state, LATEST_REPORT.path);
}

/** A partial run never takes the place of a full one, whose failures it may have left out. */
export function keepLatest(report: Report, env: Environment): void {
  const file = latestReportFile(stateFolder(env));
  if (!isPartial(report) || !holdsFullReport(file)) writeStored(file, REPORT_VERSION, report);
}

function holdsFullReport(file: string): boolean {
  try {
    const latest = readStored<Report>(file, REPORT_VERSION);
    return latest !== undefined && !isPartial(latest);
  } catch {
    // Damaged, or from a later release. Either way it is for a full run to replace.
    return true;
  }
}

/** `policy` is the one in force, so that a file which nobody has trusted cannot send anything anywhere. */
export async function alertOnFailure(report: Report, policy: Policy, env: Environment): Promise<void> {
  const { passed, headline } = verdictOf(report);
  if (passed || policy.settings.alerts.length === 0) return;
  const failures = newFailures(report);
  const families = listed(byFamily(failures).map(([name]) => name));
  const where = failures.length > 0 ? `${summaryText(summaryOf(failures))}, in ${families}. ` : "";
  const text = `ambit verify failed: ${where}${headline}. Target: ${report.target}.`;
  const alerts = new Alerts(stateFolder(env), policy.settings.alerts, env);
  alerts.raise("verify-failed", { text, project: report.project });
  await alerts.drain();
}

/** Notes the files' current state. The returned function waits until one of them changes. */
export function watching(files: readonly string[], signal: AbortSignal): () => Promise<void> {
  const stamp = (): string =>
    files
      .map((file) => statSync(file, { throwIfNoEntry: false }))
      .map((stats) => stats && `${stats.ino}:${stats.size}:${stats.ctimeMs}`)
      .join();
  const before = stamp();
  return async () => {
    while (stamp() === before) await sleep(POLL_MS, undefined, { signal });
  };
}
