// What follows a run at the command line: the report for the console, an alert, and the wait for a change.
import { statSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { Alerts } from "../../core/alerts/alerts.ts";
import { listed } from "../../core/model/text.ts";
import { type Environment, stateFolder } from "../../core/os/places.ts";
import type { Policy } from "../../core/policy/policy.ts";
import { writeStored } from "../../core/state/json-file.ts";
import { LATEST_REPORT } from "../../core/state/layout.ts";
import { byFamily, newFailures, REPORT_VERSION, type Report, summaryOf, summaryText } from "./reports/report.ts";

const POLL_MS = 250;

export function latestReportFile(state: string): string {
  return join(state, LATEST_REPORT.path);
}

export function keepLatest(report: Report, env: Environment): void {
  writeStored(latestReportFile(stateFolder(env)), REPORT_VERSION, report);
}

/** `policy` is the one in force, so that a file which nobody has trusted cannot send anything anywhere. */
export async function alertOnFailure(report: Report, policy: Policy, env: Environment): Promise<void> {
  const failures = newFailures(report);
  if (failures.length === 0 || policy.settings.alerts.length === 0) return;
  const families = listed(byFamily(failures).map(([name]) => name));
  const text = `ambit verify failed: ${summaryText(summaryOf(failures))}, in ${families}. Target: ${report.target}.`;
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
