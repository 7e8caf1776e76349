import { processFile } from "../processes.ts";

const LISTENING = /^ *\d+: [0-9A-F]+:([0-9A-F]{4}) [0-9A-F:]+ 0A /gm;

/** The TCP ports that listen in the network namespace of a process. */
export function listeningPorts(pid: number = process.pid): Set<number> {
  const rows = ["net/tcp", "net/tcp6"].flatMap((table) => [...processFile(pid, table).matchAll(LISTENING)]);
  return new Set(rows.map(([, port = ""]) => Number.parseInt(port, 16)));
}
