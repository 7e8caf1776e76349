import { join } from "node:path";
import { type Lease, sweepLeases, takeLease } from "../os/lease.ts";
import { isLoopbackName } from "../os/proxy-variables.ts";
import type { Policy } from "../policy/policy.ts";
import { newRecordId } from "../state/ids.ts";
import { readStored, writeStored } from "../state/json-file.ts";
import { SERVED_PORTS } from "../state/layout.ts";
import { listeningPorts } from "./net/listeners.ts";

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
  const sessions = sweepLeases(join(stateFolder, SERVED_PORTS.path), ".json")
    .flatMap((file) => readStored<Serving>(file, SERVED_PORTS.version) ?? [])
    .filter((serving) => serving.project === project);
  if (sessions.some(({ ports }) => ports.includes(Number(port)))) return true;
  return (startsServer || sessions.length > 0) && !listeningPorts().has(Number(port));
}

/** Whether a port of 127.0.0.1 leads to a session of this project, and no rule bans it or asks about it. */
export function isServedByProject(
  { stateFolder, policy }: { stateFolder: string; policy: Policy },
  port: number,
): boolean {
  const target = `127.0.0.1:${port}`;
  if (policy.assuming("allow").network(target).verdict !== "allow") return false;
  return sweepLeases(join(stateFolder, SERVED_PORTS.path), ".json")
    .flatMap((file) => readStored<Serving>(file, SERVED_PORTS.version) ?? [])
    .some(({ project, ports }) => project === policy.project && ports.includes(port));
}

/** Keeps one session's `Serving` on disk for as long as it has processes in the background. */
export class ServedPorts {
  readonly #folder: string;
  #lease: Lease | undefined;
  #announced: string | undefined;

  constructor(stateFolder: string) {
    this.#folder = join(stateFolder, SERVED_PORTS.path);
  }

  announce(project: string, ports: readonly number[] | undefined): void {
    if (this.#announced === ports?.join()) return;
    if (this.#announced === undefined) this.#lease = takeLease(join(this.#folder, `${newRecordId()}.json`));
    this.#announced = ports?.join();
    if (ports && this.#lease) writeStored(this.#lease.path, SERVED_PORTS.version, { pid: process.pid, project, ports });
    else this.#lease?.end();
  }
}
