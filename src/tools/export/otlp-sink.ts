import { readFileSync } from "node:fs";
import { hostname } from "node:os";
import { unescape as percentDecoded } from "node:querystring";
import { gzipSync } from "node:zlib";
import { formatRecord } from "../../core/audit/format.ts";
import type { StoredRecord } from "../../core/audit/read.ts";
import { shorten } from "../../core/model/text.ts";
import type { Environment } from "../../core/os/places.ts";
import { isRejection } from "./http-failure.ts";
import { postJson } from "./post.ts";
import { type Sink, severityOf } from "./sink.ts";

/** As OpenTelemetry's log data model maps syslog's severities. */
const SEVERITIES = {
  info: { severityNumber: 9, severityText: "INFO" },
  notice: { severityNumber: 10, severityText: "INFO2" },
  warning: { severityNumber: 13, severityText: "WARN" },
} as const;

const TIMEOUT_MS = 10_000;
const RETRIES = 3;
const SHORT_TEXT = 200;

/** OTLP over HTTP, as JSON, set up by OpenTelemetry's standard variables. */
export function otlpSink(endpoint: URL, env: Environment): Sink {
  const address = endpoint.pathname === "/" ? new URL("v1/logs", endpoint) : endpoint;
  // The variable for logs comes last, and wins.
  const values = (name: string): string[] =>
    ["", "LOGS_"].flatMap((signal) => env[`OTEL_EXPORTER_OTLP_${signal}${name}`]?.trim() || []);
  const [ca, cert, key] = ["CERTIFICATE", "CLIENT_CERTIFICATE", "CLIENT_KEY"].map((name) => values(name).at(-1));
  const timeout = Number(values("TIMEOUT").findLast((text) => /^[1-9]\d{0,8}$/.test(text)) ?? TIMEOUT_MS);
  const isCompressed = values("COMPRESSION").at(-1) === "gzip";
  const headers = { ...headersIn(values("HEADERS").join()), ...(isCompressed && { "content-encoding": "gzip" }) };
  const resource = { attributes: attributesOf({ "service.name": "ambit", "host.name": hostname() }) };

  async function post(records: readonly StoredRecord[]): Promise<void> {
    const scopeLogs = [{ scope: { name: "ambit" }, logRecords: records.map(logRecordOf) }];
    const json = JSON.stringify({ resourceLogs: [{ resource, scopeLogs }] });
    const body = isCompressed ? gzipSync(json) : json;
    const tls = { ca: ca && readFileSync(ca), cert: cert && readFileSync(cert), key: key && readFileSync(key) };
    await postJson(address, { headers, body, tls, retries: RETRIES, signal: AbortSignal.timeout(timeout) }, env);
  }

  /** A rejected request must not be repeated, and no record may be lost or block the rest. So less is sent at once. */
  async function send(records: readonly StoredRecord[]): Promise<void> {
    try {
      await post(records);
    } catch (error) {
      if (!isRejection(error)) throw error;
      if (records.length === 1) return post(records.map(shortened));
      await send(records.slice(0, records.length >> 1));
      await send(records.slice(records.length >> 1));
    }
  }
  return { address, send };
}

function shortened(record: StoredRecord): StoredRecord {
  const [target, rule] = [shorten(record.target, SHORT_TEXT), shorten(record.rule, SHORT_TEXT)];
  return { ...record, target, rule, details: { project: record.details.project, truncated: true } };
}

/** From `name=value,name=value`, percent-encoded. */
function headersIn(list: string): Record<string, string> {
  const pairs = [...list.matchAll(/([^,=\s]+)\s*=([^,]*)/g)];
  return Object.fromEntries(
    pairs.map(([, name = "", value = ""]) => [name.toLowerCase(), percentDecoded(value.trim())]),
  );
}

function logRecordOf(record: StoredRecord): object {
  const { time, details, ...fields } = record;
  return {
    timeUnixNano: `${Date.parse(time) || 0}000000`,
    observedTimeUnixNano: `${Date.now()}000000`,
    ...SEVERITIES[severityOf(record)],
    eventName: "ambit.audit",
    body: { stringValue: formatRecord(record) },
    attributes: attributesOf({ ...fields, details: JSON.stringify(details) }, "ambit."),
  };
}

function attributesOf(fields: object, prefix = ""): object[] {
  return Object.entries(fields).map(([name, value]) => ({
    key: prefix + name,
    value: Number.isInteger(value) ? { intValue: value } : { stringValue: String(value) },
  }));
}
