import { existsSync, readFileSync } from "node:fs";

const LISTENING = /^ *\d+: [0-9A-F]+:([0-9A-F]{4}) [0-9A-F:]+ 0A /gm;

/** The TCP ports that listen in the network namespace of a process. */
export function listeningPorts(pid: number | "self"): Set<number> {
  const tables = [`/proc/${pid}/net/tcp`, `/proc/${pid}/net/tcp6`].filter((table) => existsSync(table));
  const rows = tables.flatMap((table) => [...readFileSync(table, "latin1").matchAll(LISTENING)]);
  return new Set(rows.map(([, port = ""]) => Number.parseInt(port, 16)));
}

export function isLoopback(host: string): boolean {
  return /^(localhost|127(\.\d+){3}|0\.0\.0\.0|\[?::1\]?)$/.test(host);
}
