import { createSocket } from "node:dgram";
import { once } from "node:events";
import { connect, isIP, isIPv6, type Socket } from "node:net";
import { hostname } from "node:os";
import { connect as connectSecurely } from "node:tls";
import { printable } from "../../core/model/text.ts";

const TIMEOUT_MS = 10_000;
/** "Log audit" in RFC 5424. */
const FACILITY = 13;
const SEVERITIES = { warning: 4, notice: 5, info: 6 } as const;

/** The longest text that, with its header, rsyslog and syslog-ng take whole by default. */
export const SYSLOG_TEXT_BYTES = 7600;

export interface SyslogMessage {
  readonly severity: keyof typeof SEVERITIES;
  readonly time: string;
  readonly kind: "audit" | "alert";
  readonly text: string;
}

/** Sends RFC 5424 messages to `udp://`, `tcp://` or `tls://host:port`. */
export async function sendToSyslog(address: URL, messages: readonly SyslogMessage[]): Promise<void> {
  const machine = hostname().replace(/[^!-~]/g, "_") || "-";
  const lines = messages.map(
    ({ severity, time, kind, text }) =>
      `<${FACILITY * 8 + SEVERITIES[severity]}>1 ${time} ${machine} ambit - ${kind} - ${printable(text)}`,
  );
  const host = address.hostname.replace(/^\[|\]$/g, "");
  const port = Number(address.port || (address.protocol === "tls:" ? 6514 : 514));
  if (address.protocol === "udp:") return sendDatagrams(host, port, lines);
  const socket =
    address.protocol === "tls:"
      ? connectSecurely({ host, port, ...(!isIP(host) && { servername: host }) })
      : connect({ host, port });
  return sendStream(socket, lines);
}

/** Syslog has no acknowledgement. The nearest is that the server closes cleanly, having read to our end. */
async function sendStream(socket: Socket, lines: readonly string[]): Promise<void> {
  socket.setTimeout(TIMEOUT_MS, () => socket.destroy(new Error(`no answer in ${TIMEOUT_MS / 1000} s`)));
  socket.resume().end(lines.map((line) => `${Buffer.byteLength(line)} ${line}`).join(""));
  try {
    await once(socket, "end");
    if (!socket.writableFinished) throw new Error("the server closed the connection early");
  } finally {
    socket.destroy();
  }
}

async function sendDatagrams(host: string, port: number, lines: readonly string[]): Promise<void> {
  const socket = createSocket(isIPv6(host) ? "udp6" : "udp4");
  try {
    for (const line of lines) {
      await new Promise((sent, failed) => socket.send(line, port, host, (error) => (error ? failed(error) : sent(0))));
    }
  } finally {
    socket.close();
  }
}
