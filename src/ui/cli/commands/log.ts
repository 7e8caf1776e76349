import { once } from "node:events";
import { resolve } from "node:path";
import { formatRecord, type Status, statusOf } from "../../../core/audit/format.ts";
import { parseMoment } from "../../../core/audit/moment.ts";
import { type LogPosition, type LogReport, verifyLog } from "../../../core/audit/verify.ts";
import { UsageError } from "../../../core/model/errors.ts";
import { OPERATIONS } from "../../../core/model/operation.ts";
import { OUTCOMES, type Outcome } from "../../../core/model/outcome.ts";
import { RESULTS } from "../../../core/model/record.ts";
import { plural, printable, suggestion } from "../../../core/model/text.ts";
import { stateFolder } from "../../../core/os/places.ts";
import { realPath } from "../../../core/os/resolve.ts";
import { paint, print, printError, printJson, progress, type Style } from "../../render/terminal.ts";
import { type LogLine, type LogQuery, LogReader } from "../../review/log-reader.ts";
import { defineCommand, type Invocation } from "../command.ts";

const FOLLOW_CONTEXT = 10;
const STYLES: Partial<Record<Status, Style>> = { denied: "red", confirmed: "cyan", pending: "yellow", outcome: "dim" };

const OPTIONS = {
  agent: { value: "NAME", help: "Only this agent's records" },
  project: { value: "PATH", help: "Only this project's records" },
  outcome: {
    value: "OUTCOME",
    choices: OUTCOMES,
    multiple: true,
    help: "Only what has come to this by now, as in the console. Give it again for more",
  },
  result: { value: "RESULT", choices: [...RESULTS, "pending", "outcome"], help: "Only what was recorded as this" },
  search: { value: "TEXT", help: "Part of a target, rule, reason, name or input, or a whole session or id" },
  op: { value: "OP", choices: OPERATIONS, help: "Only calls that are or include this operation" },
  since: { value: "TIME", help: "From this time on: an age (30m, 2h, 7d), or a date or time in UTC" },
  until: { value: "TIME", help: "Before this time" },
  session: { value: "ID", help: "Only this session's records" },
  id: { value: "ID", help: "Only one call and its outcome" },
  last: { value: "N", short: "n", help: "Only the latest N" },
  follow: { short: "f", help: `Show the latest ${FOLLOW_CONTEXT}, then each new record` },
  why: { help: "Add each record's id, rule, reasons, input and context" },
  json: { help: "Print JSON, a record a line" },
} as const;

type Options = Invocation<typeof OPTIONS>["options"];

export default defineCommand({
  usage: ["[options]", "verify [--json]"],
  details: "`ambit log verify` exits 1 if a record was changed, removed, inserted or reordered.",
  examples: ["ambit log --outcome refused --since 2h --why", "ambit log --agent build-01 --follow", "ambit log verify"],
  options: OPTIONS,
  operandChoices: ["verify"],
  run({ options, operands: [action, extra] }) {
    if (action === undefined) return showRecords(options);
    if (action !== "verify") throw new UsageError(`Unknown word "${action}". ${suggestion(action, ["verify"])}`);
    if (extra !== undefined || Object.keys(options).some((name) => name !== "json" && name !== "policy")) {
      throw new UsageError("ambit log verify checks the whole log, and takes only --json.");
    }
    return showVerdict(options);
  },
});

async function showRecords(options: Options): Promise<number> {
  const line = (each: LogLine): string =>
    options.json ? printable(JSON.stringify(each.record)) : recordView(each, options.why);
  let [shown, damaged] = [0, 0];
  for await (const part of new LogReader(stateFolder(process.env), queryFrom(options)).parts()) {
    shown += part.lines.length;
    damaged += part.damaged;
    if (part.lines.length > 0) print(part.lines.map(line).join("\n"));
    // A slow reader must not make the whole log pile up in memory.
    if (process.stdout.writableNeedDrain) await once(process.stdout, "drain");
  }
  if (damaged > 0) printError(`ambit: passed over ${plural(damaged, "damaged line")}. Run ambit log verify.`);
  if (shown === 0 && process.stdout.isTTY) printError("No records.");
  return 0;
}

function queryFrom(options: Options): LogQuery {
  const { agent, result, op, session, id, since, until, project, outcome, search, follow } = options;
  const moment = (text: string | undefined): Date | undefined => (text === undefined ? undefined : parseMoment(text));
  return {
    ...{ agent, result, op, session, id, since: moment(since), until: moment(until), text: search },
    project: project === undefined ? undefined : realPath(resolve(project)),
    outcomes: outcome as Outcome[] | undefined,
    last: countFrom(options),
    follow: follow ? new AbortController().signal : undefined,
  };
}

function countFrom({ last, follow, since }: Options): number | undefined {
  if (last === undefined) return follow && since === undefined ? FOLLOW_CONTEXT : undefined;
  if (!/^\d+$/.test(last)) throw new UsageError(`--last cannot be "${last}". Give a whole number.`);
  return Number(last);
}

function recordView({ record, outcome }: LogLine, why: boolean | undefined): string {
  const status = statusOf(record);
  const text = formatRecord(record) + (outcome && outcome !== status ? ` outcome=${outcome}` : "");
  const line = STYLES[status] ? paint(STYLES[status], text) : text;
  if (!why) return line;
  const { reason, approverReason, input, context } = record.details;
  const given = Object.entries({ input, context, approverReason }).flatMap(([name, value]) =>
    value === undefined ? [] : `${name}=${JSON.stringify(value)}`,
  );
  const parts = [record.id, record.rule, reason, ...given].filter(Boolean);
  return `${line}\n${paint("dim", `    ${printable(parts.join("  "))}`)}`;
}

function showVerdict({ json }: Options): number {
  const checking = progress("Checking the audit trail:");
  const report = verifyLog(stateFolder(process.env), (records) => checking.update(`${records} records`));
  checking.done();
  if (json) printJson({ intact: !report.alteration, ...report });
  else print(reportView(report));
  return report.alteration ? 1 : 0;
}

function reportView({ records, expired, torn, alteration }: LogReport): string {
  const place = ({ file, line }: LogPosition): string => printable(line ? `${file}:${line}` : file);
  const lines = alteration
    ? [
        `${paint("red", "altered")}  ${place(alteration)}`,
        alteration.message,
        `Intact before it: ${plural(records, "record")}.`,
      ]
    : [`${paint("green", "intact")}   ${plural(records, "record")}`];
  if (expired > 0) lines.push(`Expired under audit.keepDays: ${plural(expired, "earlier record")}.`);
  if (torn)
    lines.push(`A crash left a torn line at ${place(torn)}. Its call never ran, and the next record replaces it.`);
  return lines.join("\n         ");
}
