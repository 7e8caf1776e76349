import { mkdirSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { type Evidence, overviewOf } from "../../tools/verify/reports/evidence.ts";
import { htmlReport } from "../../tools/verify/reports/html.ts";
import { junitReport } from "../../tools/verify/reports/junit.ts";
import { sarifReport } from "../../tools/verify/reports/sarif.ts";
import { taskTerminalReport } from "../../tools/verify/reports/task-terminal.ts";
import { terminalReport, verdictLine } from "../../tools/verify/reports/terminal.ts";
import { paint, print, printJson } from "../render/terminal.ts";
import { type Invocation, JSON_OPTION } from "./command.ts";

export const OUTPUT_OPTIONS = {
  verbose: { help: "List every probe, finding and untested rule" },
  ...JSON_OPTION,
  html: { value: "FILE", help: "Also write a page with the evidence" },
  junit: { value: "FILE", help: "Also write JUnit XML" },
  sarif: { value: "FILE", help: "Also write SARIF" },
} as const;

const FILE_REPORTS = { html: htmlReport, junit: junitReport, sarif: sarifReport };

/** Prints and writes what `ambit verify` found. Gives the exit status. */
export function showEvidence(evidence: Evidence, options: Invocation<typeof OUTPUT_OPTIONS>["options"]): number {
  const { probes, tasks } = evidence;
  const { verdict } = overviewOf(evidence);
  if (options.json) printJson(tasks ? { ...tasks, verdict, guard: probes } : probes);
  else {
    const parts = [
      probes && terminalReport(probes, paint, options.verbose),
      tasks && taskTerminalReport(tasks, paint, options.verbose),
      probes && tasks && [`Together: ${verdictLine(verdict, "", paint)}`],
    ];
    print(parts.flatMap((lines) => lines?.join("\n") ?? []).join("\n\n"));
  }
  for (const [name, render] of Object.entries(FILE_REPORTS)) {
    const file = options[name as keyof typeof FILE_REPORTS];
    if (file === undefined) continue;
    mkdirSync(dirname(file), { recursive: true });
    writeFileSync(file, render(evidence, process.cwd()));
  }
  return verdict.passed ? 0 : 1;
}
