import type { Outcome } from "../../core/model/outcome.ts";
import { plural, printable, shorten } from "../../core/model/text.ts";
import type { Entry, SessionDetail, SessionSummary } from "../review/shapes.ts";
import { changeLines } from "./changes-view.ts";
import { paint, type Style } from "./terminal.ts";
import { fromNow } from "./time.ts";

const LONGEST_HEADLINE = 200;
const STYLES: Partial<Record<Outcome, Style>> = {
  failed: "red",
  "timed-out": "red",
  refused: "red",
  waiting: "yellow",
  held: "yellow",
};

/** By project, the latest first. */
export function* sessionListLines(sessions: readonly SessionSummary[]): Generator<string> {
  for (const project of new Set(sessions.map((each) => each.project))) {
    yield paint("dim", printable(project));
    for (const summary of sessions) if (summary.project === project) yield `  ${summaryLine(summary)}`;
  }
}

export function* sessionLines(detail: SessionDetail): Generator<string> {
  const { project, files, commands, troubles, hosts, answers } = detail;
  const listed = new Set(commands);
  const sections = {
    Changes: [...changeLines(files, project)],
    Commands: commands.map(entryLine),
    "Also refused, asked or failed": troubles.filter((entry) => !listed.has(entry)).map(entryLine),
    Hosts: hosts.map(({ host, reached, refused }) => `${printable(host)}  ${reached} let through, ${refused} refused`),
    "What a person did": answers.map(({ record, headline }) => `${record.id}  ${printable(headline)}`),
  };
  yield summaryLine(detail);
  for (const [title, lines] of Object.entries(sections)) {
    if (lines.length > 0) yield `\n${paint("bold", title)}`;
    for (const line of lines) yield `  ${line}`;
  }
}

function summaryLine({ session, agents, end, changes, refusals, failures, questions }: SessionSummary): string {
  const counts = [
    plural(changes, "change"),
    plural(refusals, "refusal"),
    plural(failures, "failure"),
    plural(questions, "open question"),
  ];
  const who = paint("dim", printable(`${agents.join(", ")}, ${fromNow(end)}`));
  return `${paint("bold", printable(session))}  ${who}  ${counts.join(", ")}`;
}

function entryLine({ record, outcome, headline, ending }: Entry): string {
  const [word, style] = [outcome.padEnd(10), STYLES[outcome]];
  const status = ending?.exitCode ? ` (exit ${printable(String(ending.exitCode))})` : "";
  return `${record.id}  ${style ? paint(style, word) : word} ${printable(shorten(headline, LONGEST_HEADLINE))}${status}`;
}
