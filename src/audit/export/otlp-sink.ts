import { hostname } from "node:os";
import { OTLPLogExporter } from "@opentelemetry/exporter-logs-otlp-http";
import { resourceFromAttributes } from "@opentelemetry/resources";
import { LoggerProvider, type ReadableLogRecord } from "@opentelemetry/sdk-logs";
import { formatRecord } from "../format.ts";
import { type Sink, severityOf } from "./sink.ts";

/** As OpenTelemetry's log data model maps syslog's severities. */
const SEVERITIES = {
  info: { severityNumber: 9, severityText: "INFO" },
  notice: { severityNumber: 10, severityText: "INFO2" },
  warning: { severityNumber: 13, severityText: "WARN" },
} as const;

const SUCCESS = 0;

/** OTLP over HTTP. The exporter reads `OTEL_EXPORTER_OTLP_HEADERS` and its other standard variables itself. */
export function otlpSink(endpoint: URL): Sink {
  const address = endpoint.pathname === "/" ? new URL("v1/logs", endpoint) : endpoint;
  const exporter = new OTLPLogExporter({ url: address.href });
  const emitted: ReadableLogRecord[] = [];
  const logger = new LoggerProvider({
    resource: resourceFromAttributes({ "service.name": "ambit", "host.name": hostname() }),
    // The SDK's own processors drop what fails, and the cursor must move only after a success.
    processors: [{ onEmit: (log) => emitted.push(log), forceFlush: async () => {}, shutdown: async () => {} }],
  }).getLogger("ambit");

  return {
    address,
    send(records) {
      for (const record of records) {
        const { time, details, ...fields } = record;
        const attributes = Object.entries({ ...fields, details: JSON.stringify(details) });
        logger.emit({
          ...SEVERITIES[severityOf(record)],
          timestamp: new Date(time),
          eventName: "ambit.audit",
          body: formatRecord(record),
          attributes: Object.fromEntries(attributes.map(([name, value]) => [`ambit.${name}`, value])),
        });
      }
      return new Promise((sent, failed) =>
        exporter.export(emitted.splice(0), ({ code, error }) => (code === SUCCESS ? sent() : failed(error))),
      );
    },
  };
}
