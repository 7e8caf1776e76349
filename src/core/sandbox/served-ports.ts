import { existsSync, readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { sendSignal } from "../os/background.ts";
import { isLoopbackName } from "../os/proxy-variables.ts";
import { readStored, writeStored } from "../state/json-file.ts";
import { listeningPorts } from "./net/listeners.ts";

const FORMAT = 1;

/** What a session with processes in the background tells those who decide. */
interface Serving {
  readonly pid: number;
  readonly project: string;
  /** The ports of the host's loopback that lead into the session. */
  readonly ports: readonly number[];
}

/**
 * Whether `target` (`host:port`) can only mean a server inside the project's sandbox, so that nobody need be asked.
 * A wrong yes opens nothing: a connection that would leave the sandbox is decided again when it is made.
 */
export function isSessionPort(stateFolder: string, project: string, target: string, startsServer: boolean): boolean {
  const [, host = target, port] = /^(.+):(\d+)$/.exec(target) ?? [];
  if (process.platform !== "linux" || !isLoopbackName(host)) return false;
  const folder = join(stateFolder, "run/serving");
  const sessions = (existsSync(folder) ? readdirSync(folder) : [])
    .filter((name) => name.endsWith(".json"))
    .flatMap((name) => readStored<Serving>(join(folder, name), FORMAT) ?? [])
    .filter((serving) => serving.project === project && sendSignal(serving.pid, 0));
  if (sessions.some(({ ports }) => ports.includes(Number(port)))) return true;
  return (startsServer || sessions.length > 0) && !listeningPorts().has(Number(port));
}

export function announceServing(stateFolder: string, id: string, project: string, ports: readonly number[]): void {
  writeStored(join(stateFolder, `run/serving/${id}.json`), FORMAT, { pid: process.pid, project, ports });
}

export function withdrawServing(stateFolder: string, id: string): void {
  rmSync(join(stateFolder, `run/serving/${id}.json`), { force: true });
}
