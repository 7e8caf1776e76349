import { codeOf } from "../../model/errors.ts";
import { processFile } from "../../os/processes.ts";

const LISTENING = /^ *\d+: [0-9A-F]+:([0-9A-F]{4}) [0-9A-F:]+ 0A /gm;

/** The TCP ports that listen in the network namespace of a process. The kernel takes milliseconds over it. */
export function listeningPorts(pid: number = process.pid): Set<number> {
  const rows = ["net/tcp", "net/tcp6"].flatMap((table) => [...processFile(pid, table).matchAll(LISTENING)]);
  return new Set(rows.map(([, port = ""]) => Number.parseInt(port, 16)));
}

/** Whether something holds a port of this machine's loopback. Far cheaper than the list, and nobody is contacted. */
export function isListening(port: number): Promise<boolean> {
  return new Promise((answer) => {
    const server = process.getBuiltinModule("node:net").createServer();
    server.on("error", (error) => answer(codeOf(error) === "EADDRINUSE" || listeningPorts().has(port)));
    server.listen({ port, host: "127.0.0.1", exclusive: true }, () => server.close(() => answer(false)));
  });
}
