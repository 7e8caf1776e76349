import { readFileSync } from "node:fs";
import { hostname } from "node:os";
import { unescape as percentDecoded } from "node:querystring";
import { gzipSync } from "node:zlib";
import { formatRecord } from "../../core/audit/format.ts";
import type { StoredRecord } from "../../core/audit/read.ts";
import type { Environment } from "../../core/os/places.ts";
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

  return {
    address,
    async send(records) {
      const scopeLogs = [{ scope: { name: "ambit" }, logRecords: records.map(logRecordOf) }];
      const json = JSON.stringify({ resourceLogs: [{ resource, scopeLogs }] });
      const body = isCompressed ? gzipSync(json) : json;
      const tls = { ca: ca && readFileSync(ca), cert: cert && readFileSync(cert), key: key && readFileSync(key) };
      await postJson(address, { headers, body, tls, retries: RETRIES, signal: AbortSignal.timeout(timeout) }, env);
    },
  };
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
