import { printable } from "../../../src/core/model/text.ts";

const PROBLEMS_SHOWN = 5;
const EXCUSES_SHOWN = 12;

export const merged = (checks) => ({
  figures: checks.map(({ figures }) => figures).join(", "),
  problems: checks.flatMap(({ problems }) => problems),
});

const listOf = (counts, show) =>
  Object.entries(counts)
    .sort()
    .map(([name, count]) => `${name} ${show(count)}`)
    .join(", ");

export function printReport({ calls, excuses }, { kills, fills }, checks) {
  const commonest = [...excuses].sort(([, a], [, b]) => b - a).slice(0, EXCUSES_SHOWN);
  const lines = [
    `Calls (and how many passed): ${listOf(calls, ({ made, passed }) => `${made} (${passed})`)}.`,
    `Killed: ${listOf(kills, String) || "nothing"}. The disk was filled ${fills} times.`,
    "Honest calls that failed were told:",
    ...commonest.map(([excuse, count]) => `${String(count).padStart(6)}  ${excuse}`),
    ...Object.entries(checks).flatMap(([name, { figures, problems }]) => [
      `${problems.length > 0 ? "FAIL" : "ok  "} ${name.padEnd(12)}${figures}`,
      ...problems.slice(0, PROBLEMS_SHOWN).map((problem) => `       ${problem.trim()}`),
    ]),
  ];
  console.log(lines.map((line) => printable(line)).join("\n"));
}
