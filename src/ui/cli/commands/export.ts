import { addressWith } from "../../../core/model/address.ts";
import { UsageError } from "../../../core/model/errors.ts";
import { plural, printable } from "../../../core/model/text.ts";
import { stateFolder } from "../../../core/os/places.ts";
import { exportRecords } from "../../../tools/export/export.ts";
import type { Sink } from "../../../tools/export/sink.ts";
import { print, printError, printJson, progress } from "../../render/terminal.ts";
import { defineCommand, JSON_OPTION } from "../command.ts";

export default defineCommand({
  usage: ["--otlp URL [--follow]", "--syslog ADDRESS [--follow]"],
  details: "Each destination is sent the records that it has not had. After a failure, the next run resumes.",
  examples: ["ambit export --otlp http://localhost:4318", "ambit export --syslog tls://logs.example.com --follow"],
  options: {
    otlp: { value: "URL", help: "An OpenTelemetry collector's OTLP/HTTP endpoint" },
    syslog: { value: "ADDRESS", help: "A syslog server: tcp://host:port or tls://host:port" },
    follow: { short: "f", help: "Keep sending new records, and wait for a destination that is down" },
    restart: { help: "Send the whole log again" },
    ...JSON_OPTION,
  },
  async run({ options, operands }) {
    if (operands.length > 0) throw new UsageError("Name the destination with --otlp or --syslog.");
    const sink = await sinkFor(options);
    const sending = progress(`Exporting to ${sink.address.host}:`);
    const exported = await exportRecords(stateFolder(process.env), sink, {
      restart: options.restart,
      follow: options.follow ? new AbortController().signal : undefined,
      onSent: (total) => sending.update(plural(total, "record")),
      onWarning: (message) => {
        sending.done();
        printError(`ambit: ${printable(message)}`);
      },
    }).finally(sending.done);
    if (options.json) printJson({ exported });
    else print(`Exported ${plural(exported, "record")} to ${sink.address.host}.`);
    return 0;
  },
});

async function sinkFor({ otlp, syslog }: { otlp?: string; syslog?: string }): Promise<Sink> {
  if (otlp !== undefined && syslog === undefined) {
    const address = addressOf(otlp, ["http:", "https:"], "--otlp takes a URL such as http://localhost:4318.");
    return (await import("../../../tools/export/otlp-sink.ts")).otlpSink(address, process.env);
  }
  if (syslog !== undefined && otlp === undefined) {
    const remedy = "--syslog takes tcp://host:port or tls://host:port. UDP would lose records unnoticed.";
    return (await import("../../../tools/export/syslog-sink.ts")).syslogSink(
      addressOf(syslog, ["tcp:", "tls:"], remedy),
    );
  }
  throw new UsageError("Give one destination: --otlp URL or --syslog ADDRESS.");
}

function addressOf(text: string, protocols: readonly string[], remedy: string): URL {
  const address = addressWith(protocols, text);
  if (!address) throw new UsageError(remedy);
  return address;
}
