import { once } from "node:events";
import type { RecordFilter } from "../../../core/audit/filter.ts";
import { formatRecord, type Status, statusOf } from "../../../core/audit/format.ts";
import { parseMoment } from "../../../core/audit/moment.ts";
import { type Batch, latestBatch, readBatches, type StoredRecord } from "../../../core/audit/read.ts";
import { type LogPosition, type LogReport, verifyLog } from "../../../core/audit/verify.ts";
import { UsageError } from "../../../core/model/errors.ts";
import { OPERATIONS } from "../../../core/model/operation.ts";
import { RESULTS } from "../../../core/model/record.ts";
import { plural, printable, suggestion } from "../../../core/model/text.ts";
import { stateFolder } from "../../../core/os/places.ts";
import { paint, print, printError, printJson, progress, type Style } from "../../render/terminal.ts";
import { defineCommand, type Invocation } from "../command.ts";

const FOLLOW_CONTEXT = 10;
const STYLES: Partial<Record<Status, Style>> = { denied: "red", confirmed: "cyan", pending: "yellow", outcome: "dim" };

const OPTIONS = {
  agent: { value: "NAME", help: "Only this agent's records" },
  result: { value: "RESULT", choices: [...RESULTS, "pending", "outcome"], help: "Only this result" },
  op: { value: "OP", choices: OPERATIONS, help: "Only calls that are or include this operation" },
  since: { value: "TIME", help: "From this time on: an age (30m, 2h, 7d), or a date or time in UTC" },
  until: { value: "TIME", help: "Before this time" },
  session: { value: "ID", help: "Only this session's records" },
  id: { value: "ID", help: "Only one call and its outcome" },
  last: { value: "N", short: "n", help: "Only the latest N" },
  follow: { short: "f", help: `Show the latest ${FOLLOW_CONTEXT}, then each new record` },
  why: { help: "Add each record's id, rule and reason" },
  json: { help: "Print JSON, a record a line" },
} as const;

type Options = Invocation<typeof OPTIONS>["options"];

export default defineCommand({
  usage: ["[options]", "verify [--json]"],
  details: "ambit log verify exits 1 if a record was changed, removed, inserted or reordered.",
  examples: ["ambit log --result denied --since 2h --why", "ambit log --agent build-01 --follow", "ambit log verify"],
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
  const state = stateFolder(process.env);
  const filter = filterFrom(options);
  const line = (record: StoredRecord): string =>
    options.json ? printable(JSON.stringify(record)) : recordView(record, options.why);
  let [shown, damaged] = [0, 0];
  const show = async (batch: Batch): Promise<void> => {
    shown += batch.records.length;
    damaged += batch.damaged;
    if (batch.records.length > 0) print(batch.records.map(line).join("\n"));
    // A slow reader must not make the whole log pile up in memory.
    if (process.stdout.writableNeedDrain) await once(process.stdout, "drain");
  };

  const count = countFrom(options);
  const latest = count === undefined ? undefined : latestBatch(state, filter, count);
  if (latest) await show(latest);
  if (!latest || options.follow) {
    const follow = options.follow ? new AbortController().signal : undefined;
    for await (const batch of readBatches(state, filter, { after: latest?.cursor, follow })) await show(batch);
  }
  if (damaged > 0) printError(`ambit: passed over ${plural(damaged, "damaged line")}. Run ambit log verify.`);
  if (shown === 0 && process.stdout.isTTY) printError("No records.");
  return 0;
}

function filterFrom({ agent, result, op, session, id, since, until }: Options): RecordFilter {
  const moment = (text: string | undefined): Date | undefined => (text === undefined ? undefined : parseMoment(text));
  return { agent, result, op, session, id, since: moment(since), until: moment(until) };
}

function countFrom({ last, follow, since }: Options): number | undefined {
  if (last === undefined) return follow && since === undefined ? FOLLOW_CONTEXT : undefined;
  if (!/^\d+$/.test(last)) throw new UsageError(`--last cannot be "${last}". Give a whole number.`);
  return Number(last);
}

function recordView(record: StoredRecord, why: boolean | undefined): string {
  const style = STYLES[statusOf(record)];
  const line = style ? paint(style, formatRecord(record)) : formatRecord(record);
  if (!why) return line;
  const parts = [record.id, record.rule, record.details.reason].filter(Boolean);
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
