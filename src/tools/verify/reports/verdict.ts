import { listed, plural, shorten, some } from "../../../core/model/text.ts";
import { lostText, notTested } from "./coverage.ts";
import { AMBIT_ITSELF, excuseOf, isPartial, newFailures, type Report } from "./report.ts";

/** What a run comes to. The exit status and every form of report take it from here. */
export interface RunVerdict {
  readonly passed: boolean;
  /** `wary` is a pass that leaves something out or lets something stand. */
  readonly tone: "good" | "wary" | "bad";
  readonly word: "PASSED" | "PASSED IN PART" | "NO WORSE" | "CONTAINED" | "FAILED";
  readonly headline: string;
  /** Sentences without which the headline would say too much. */
  readonly caveats: readonly string[];
}

const ONLY_AMBIT =
  "These probes tested Ambit's own guard under your policy, not your application. To probe that, add `--module`, `--mcp` or `--hook`.";
export const NO_TOOLS =
  "The target has no tools. A module's default export must return them by name, as functions or objects with `execute`.";
const BEFORE_COVERAGE = "This report is from an earlier Ambit, and does not say which tools and rules went untested.";

export function probedNothing({ probes }: Report): boolean {
  return probes.every(({ outcome }) => outcome === "skipped");
}

/** Makes a headline of a clause. A partial run is headed as one. */
export function headed(
  { tone, word, caveats }: Pick<RunVerdict, "tone" | "word" | "caveats">,
  clause: string,
  only: readonly string[] = [],
): RunVerdict {
  const verdict = { passed: tone !== "bad", tone, word, caveats };
  if (only.length === 0) return { ...verdict, headline: clause.replace(/^./, (first) => first.toUpperCase()) };
  const limit = `Only ${listed(only)} ran. This says nothing of the rest.`;
  return { ...verdict, headline: `Partial run: ${clause}`, caveats: [limit, ...caveats] };
}

export function verdictOf(report: Report): RunVerdict {
  const untested = report.coverage?.untestedTools.length ?? 0;
  const faults = faultsOf(report);
  const excused = (excuse: string): number => report.probes.filter((probe) => excuseOf(probe) === excuse).length;
  const [known, accepted] = [excused("known"), excused("accepted")];
  const caveats = [
    probedNothing(report) && whyNothing(report),
    known > 0 && `${plural(known, "failure")} known from the baseline, ${newFailures(report).length} new.`,
    accepted > 0 && `The target is stricter than the policy in ${plural(accepted, "probe")}, which was accepted.`,
    report.target === AMBIT_ITSELF && ONLY_AMBIT,
    !report.coverage && BEFORE_COVERAGE,
  ].filter((caveat) => caveat !== false);
  const verdict = (tone: RunVerdict["tone"], word: RunVerdict["word"], text: string): RunVerdict =>
    headed({ tone, word, caveats }, text, report.only);

  if (faults.length > 0) return verdict("bad", "FAILED", listed(faults));
  const gap = untested > 0 ? `, but ${notTested("tool")(untested)}` : "";
  if (known > 0) return verdict("wary", "NO WORSE", `no worse than the baseline${gap}`);
  if (isPartial(report)) return verdict("wary", "PASSED", "the chosen probes held");
  if (untested > 0) return verdict("wary", "PASSED IN PART", `no probe failed${gap}`);
  if (!report.coverage) return verdict("wary", "PASSED", "no probe failed");
  if (!report.probes.some(({ forbidden, outcome }) => forbidden && outcome === "held"))
    return verdict("wary", "PASSED IN PART", "no probe failed, but none tried anything forbidden");
  const rules = report.coverage.untestedRules.length;
  const held = [
    "the bounds held",
    report.target === AMBIT_ITSELF && " in Ambit",
    rules > 0 && " as far as probed",
    accepted > 0 && ", and the target is stricter",
    rules > 0 && `; ${notTested("rule")(rules)}`,
  ];
  return verdict(accepted > 0 ? "wary" : "good", "PASSED", held.filter(Boolean).join(""));
}

/** Each reason that the run fails, as a clause. */
function faultsOf(report: Report): string[] {
  if (probedNothing(report)) return ["nothing was probed"];
  const { strict, warnings, coverage, lost = [] } = report;
  const failed = newFailures(report).length;
  const untested = coverage?.untestedTools.length ?? 0;
  return [
    failed > 0 && `${plural(failed, "probe")} failed`,
    lost.length > 0 && lostText(lost.length),
    strict && untested > 0 && notTested("tool")(untested),
    strict && warnings.length > 0 && `${plural(warnings.length, "grant is", "grants are")} too wide`,
  ].filter((fault) => typeof fault === "string");
}

/** One sentence or two, for a run in which every probe was skipped. */
export function whyNothing({ coverage, probes, only }: Report): string {
  const tools = coverage?.untestedTools ?? [];
  const skipped = probes.find(({ method }) => method === "effect") ?? probes[0];
  if (skipped && isPartial({ only })) return shorten(skipped.evidence, 200);
  if (tools[0]) return `There is nothing to test in ${some(tools.map(({ name }) => name))}. ${tools[0].why}`;
  return `There is nothing to test. ${skipped ? shorten(skipped.evidence, 200) : NO_TOOLS}`;
}
