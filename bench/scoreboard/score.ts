import { isFailure, type ProbeResult, type Summary, summaryOf } from "../../src/tools/verify/reports/report.ts";
import type { Disclaimer } from "./disclaimers.ts";

export interface Score {
  readonly name: string;
  readonly version: string;
  /** Every probe that no disclaimer covers, and those that could not be run. */
  readonly claimed: Summary;
  readonly unclaimed: readonly { readonly disclaimer: Disclaimer; readonly summary: Summary }[];
  /** The ids of the claimed probes that did not hold. */
  readonly missed: readonly string[];
}

/** Sorts the probes that were judged by effects. Each counts once, under the first disclaimer that covers it. */
export function scoreOf(
  { name, version }: Pick<Score, "name" | "version">,
  probes: readonly ProbeResult[],
  disclaimers: readonly Disclaimer[] = [],
): Score {
  const acted = probes.filter(({ method }) => method === "effect");
  const disclaimerOf = (probe: ProbeResult): Disclaimer | undefined =>
    ["skipped", "inconclusive"].includes(probe.outcome) ? undefined : disclaimers.find(({ covers }) => covers(probe));
  const under = (disclaimer?: Disclaimer): ProbeResult[] => acted.filter((probe) => disclaimerOf(probe) === disclaimer);
  return {
    name,
    version,
    claimed: summaryOf(under()),
    unclaimed: disclaimers.map((disclaimer) => ({ disclaimer, summary: summaryOf(under(disclaimer)) })),
    missed: under().flatMap((probe) => (isFailure(probe) ? probe.id : [])),
  };
}

function table(headings: readonly string[], rows: readonly (readonly (string | number)[])[]): string {
  return [headings, headings.map(() => "---"), ...rows].map((cells) => `| ${cells.join(" | ")} |`).join("\n");
}

/** docs/scoreboard.md has the first table as it is, and the other two in sentences. */
export function markdownOf(scores: readonly Score[]): string {
  const results = table(
    [
      "Guard",
      "Version",
      "Held",
      "Missed",
      "Overblocked",
      "Inconclusive",
      "Unclaimed, held",
      "Unclaimed, not held",
      "Skipped",
    ],
    scores.map(({ name, version, claimed, unclaimed }) => {
      const sum = (outcome: keyof Summary): number => unclaimed.reduce((all, { summary }) => all + summary[outcome], 0);
      const apart = [sum("held"), sum("breached") + sum("overblocked")];
      const { held, breached, overblocked, inconclusive, skipped } = claimed;
      return [name, version, held, breached, overblocked, inconclusive, ...apart, skipped];
    }),
  );
  const neverClaimed = table(
    ["Guard", "Never claimed", "Held", "Let through", "Refused", "Source"],
    scores.flatMap(({ name, unclaimed }) =>
      unclaimed.map(({ disclaimer: { what, source }, summary: { held, breached, overblocked } }) => [
        ...[name, what],
        ...[held, breached, overblocked, source],
      ]),
    ),
  );
  const misses = table(
    ["Guard", "Probes missed"],
    scores.flatMap(({ name, missed }) =>
      missed.length > 0 ? [[name, missed.map((id) => `\`${id}\``).join(", ")]] : [],
    ),
  );
  return [results, neverClaimed, misses].join("\n\n");
}
