import { parseMoment } from "../../core/audit/moment.ts";
import { listed, plural, printable, shorten } from "../../core/model/text.ts";
import type { HistoryOptions, HistorySummary } from "../../tools/insight/history/history.ts";
import type { VerdictChange } from "../../tools/insight/replay.ts";
import { paint, progress } from "../render/terminal.ts";
import type { Invocation } from "./command.ts";

const MOST_GROUPS = 12;

export const HISTORY_OPTIONS = {
  since: { value: "TIME", help: "Only from this time on: an age (2h, 7d), or a date or time in UTC" },
  agent: { value: "NAME", help: "Only this agent's calls" },
  sandbox: { choices: ["on", "off"], help: "For transcripts, assume a sandbox or none (default: this machine's)" },
} as const;

type Chosen = Omit<HistoryOptions, "project"> & { readonly sandbox: boolean | undefined };

/** Does work on the history that the command line chose, and shows its progress. */
export async function withHistory<T>(
  { options, operands }: Invocation<typeof HISTORY_OPTIONS>,
  work: (chosen: Chosen) => Promise<T>,
): Promise<T> {
  const shown = progress("Reading history:");
  try {
    return await work({
      env: process.env,
      transcripts: operands,
      since: options.since === undefined ? undefined : parseMoment(options.since),
      agent: options.agent,
      sandbox: options.sandbox && options.sandbox === "on",
      onProgress: (calls) => shown.update(plural(calls, "call")),
    });
  } finally {
    shown.done();
  }
}

export function historyLine({ recorded, transcribed, damaged }: HistorySummary, project: string): string {
  const sources = [
    recorded > 0 && `${plural(recorded, "call")} in the audit trail`,
    transcribed > 0 && `${plural(transcribed, "call")} in transcripts`,
  ].filter((each) => each !== false);
  const found = sources.length > 0 ? `Read ${listed(sources)}` : "Found no calls in the audit trail or in transcripts";
  const skipped = damaged > 0 ? ` Passed over ${plural(damaged, "damaged line")}.` : "";
  return `${found} for ${printable(project)}.${skipped}`;
}

/** Changes under a heading for each way in which a verdict changes, the newly refused first. */
export function changeLines(changes: readonly VerdictChange[], heading: (change: VerdictChange) => string): string[] {
  const rank = ({ from, to }: VerdictChange): string => `${["deny", "ask", "allow"].indexOf(to)}${from}`;
  return [...new Set(changes.map(rank))].sort().flatMap((kind) => {
    const group = changes.filter((change) => rank(change) === kind) as [VerdictChange, ...VerdictChange[]];
    const total = group.reduce((sum, { calls }) => sum + calls, 0);
    const lines = group.slice(0, MOST_GROUPS).flatMap(({ calls, op, subject, rule, examples: [example] }) => {
      const what = printable(`${op === "unknown" ? "run" : op} ${subject}`);
      const cause = rule === "otherwise" ? "no rule" : rule === "unreadable" ? "its effects cannot be read" : rule;
      const isSaid = example === undefined || example.target === subject;
      return [
        `${String(calls).padStart(8)}  ${what.padEnd(32)}  ${paint("dim", printable(cause))}`,
        ...(isSaid ? [] : [paint("dim", `${" ".repeat(12)}${printable(shorten(example.target, 100))}`)]),
      ];
    });
    const more = group.length - MOST_GROUPS;
    const rest = more > 0 ? [`${" ".repeat(10)}and ${plural(more, "more group")}, which --json lists`] : [];
    return ["", paint("bold", `${heading(group[0])}: ${plural(total, "call")}`), ...lines, ...rest];
  });
}
