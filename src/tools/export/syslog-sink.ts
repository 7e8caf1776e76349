import type { StoredRecord } from "../../core/audit/read.ts";
import { printable, shorten } from "../../core/model/text.ts";
import { type Sink, severityOf } from "./sink.ts";
import { SYSLOG_TEXT_BYTES, sendToSyslog } from "./syslog.ts";

/** One message for each record, whose text is the record's JSON. */
export function syslogSink(address: URL): Sink {
  return {
    address,
    send: (records) =>
      sendToSyslog(
        address,
        records.map((record) => ({
          severity: severityOf(record),
          time: record.time,
          kind: "audit",
          text: fitted(record),
        })),
      ),
  };
}

/** A server would cut a long message and leave half of the JSON. This leaves a whole, shorter record. */
function fitted(record: StoredRecord): string {
  let text = printable(JSON.stringify(record));
  for (let length = 4096; Buffer.byteLength(text) > SYSLOG_TEXT_BYTES && length >= 32; length /= 2) {
    const brief = { ...record, details: { project: record.details.project, truncated: true } };
    text = printable(JSON.stringify(brief, (_, value) => (typeof value === "string" ? shorten(value, length) : value)));
  }
  return text;
}
