import { basename } from "node:path";
import { pathsIn } from "../os/entries.ts";
import { AUDIT_LOG } from "../state/layout.ts";

const LOG_FILE = /^(\d{6}|[1-9]\d{6,9})\.jsonl$/;

export function logFolder(stateFolder: string): string {
  return `${stateFolder}/${AUDIT_LOG.path}`;
}

export function logFile(stateFolder: string, file: number): string {
  return `${logFolder(stateFolder)}/${String(file).padStart(6, "0")}.jsonl`;
}

/** The numbers of the log's files, oldest first. */
export function logFiles(stateFolder: string): number[] {
  return pathsIn(logFolder(stateFolder))
    .map((path) => basename(path))
    .filter((name) => LOG_FILE.test(name))
    .map((name) => Number.parseInt(name, 10))
    .sort((a, b) => a - b);
}
