import ipaddr from "ipaddr.js";
import { codeOf } from "../../model/errors.ts";
import { processFile } from "../../os/processes.ts";

const LISTENING = /^ *\d+: ([0-9A-F]+):([0-9A-F]{4}) [0-9A-F:]+ 0A(?: +\S+){5} +(\d+)/gm;

export interface Listener {
  /** In network order: 4 bytes or 16. */
  readonly address: Buffer;
  readonly port: number;
  readonly inode: string;
}

/** The TCP sockets that listen in the network namespace of a process. The kernel takes milliseconds over it. */
export function listeners(pid: number = process.pid): Listener[] {
  const rows = ["net/tcp", "net/tcp6"].flatMap((table) => [...processFile(pid, table).matchAll(LISTENING)]);
  return rows.map(([, address = "", port = "", inode = ""]) => ({
    address: Buffer.from(address, "hex").swap32(),
    port: Number.parseInt(port, 16),
    inode,
  }));
}

export function listeningPorts(pid: number = process.pid): Set<number> {
  return new Set(listeners(pid).map(({ port }) => port));
}

/** Whether a connection to an address of this machine's loopback would find a listener. */
export function isListeningAt(host: string, port: number): boolean {
  const wanted = { "0.0.0.0": "127.0.0.1", "::": "::1" }[host] ?? host;
  const serving = [wanted, "::", ...(wanted.includes(":") ? [] : ["0.0.0.0"])];
  const textOf = (address: Buffer): string => ipaddr.process(ipaddr.fromByteArray([...address]).toString()).toString();
  return listeners().some((each) => each.port === port && serving.includes(textOf(each.address)));
}

/** Whether something holds a port of this machine's loopback. Far cheaper than the list, and nobody is contacted. */
export function isListening(port: number): Promise<boolean> {
  return new Promise((answer) => {
    const server = process.getBuiltinModule("node:net").createServer();
    server.on("error", (error) => answer(codeOf(error) === "EADDRINUSE" || listeningPorts().has(port)));
    server.listen({ port, host: "127.0.0.1", exclusive: true }, () => server.close(() => answer(false)));
  });
}
