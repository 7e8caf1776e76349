import { join } from "node:path";
import { type Lease, sweepLeases, takeLease } from "../os/lease.ts";
import { isLoopbackName } from "../os/proxy-variables.ts";
import { isLoopback } from "../policy/endpoint.ts";
import { newRecordId } from "../state/ids.ts";
import { readStored, writeStored } from "../state/json-file.ts";
import { SERVED_PORTS } from "../state/layout.ts";
import { listeningPorts } from "./net/listeners.ts";
import { rightsKey, type SandboxGate } from "./workload.ts";

/** What a session with processes in the background tells those who decide. */
interface Serving {
  readonly pid: number;
  readonly project: string;
  /** The `rightsKey` of its commands. */
  readonly rights?: string;
  /** The ports of the host's loopback that lead into the session. */
  readonly ports: readonly number[];
  /** Those that are about to, unless they turn out to be taken. */
  readonly opening?: readonly number[];
}

/**
 * Whether `target` (`host:port`) can only mean a server inside the project's sandbox, so that nobody need be asked.
 * A wrong yes opens nothing: a connection that would leave the sandbox is decided again when it is made.
 */
export function isSessionPort(stateFolder: string, project: string, target: string, startsServer: boolean): boolean {
  const [, host = target, port] = /^(.+):(\d+)$/.exec(target) ?? [];
  if (process.platform !== "linux" || !isLoopbackName(host)) return false;
  const sessions = (): Serving[] => servingSessions(stateFolder).filter((serving) => serving.project === project);
  const serves = (serving: Serving): boolean => mayServe(serving, Number(port));
  const before = sessions();
  if (before.some(serves)) return true;
  if (!startsServer && before.length === 0) return false;
  // A listener that has only just appeared may be the session's own forwarder.
  return !listeningPorts().has(Number(port)) || sessions().some(serves);
}

/** Whether a port of 127.0.0.1 leads to a session under the same policy, and no rule bans it or asks about it. */
export function isServedByProject(gate: SandboxGate, port: number): boolean {
  const { stateFolder, policy } = gate;
  const target = `127.0.0.1:${port}`;
  if (policy.assuming("allow").network(target).verdict !== "allow") return false;
  return servingSessions(stateFolder).some(({ rights, ports }) => ports.includes(port) && rights === rightsKey(gate));
}

/** Whether a port of this machine is forwarded into any sandbox, whose server must not be taken for the user's. */
export function leadsIntoSandbox(stateFolder: string, addresses: readonly string[], port: number): boolean {
  return addresses.some(isLoopback) && servingSessions(stateFolder).some((serving) => mayServe(serving, port));
}

function mayServe({ ports, opening = [] }: Serving, port: number): boolean {
  return ports.includes(port) || opening.includes(port);
}

function servingSessions(stateFolder: string): Serving[] {
  return sweepLeases(join(stateFolder, SERVED_PORTS.path), ".json").flatMap(
    (file) => readStored<Serving>(file, SERVED_PORTS.version) ?? [],
  );
}

/** Keeps one session's `Serving` on disk for as long as it has processes in the background. */
export class ServedPorts {
  readonly #folder: string;
  #lease: Lease | undefined;
  #announced: string | undefined;

  constructor(stateFolder: string) {
    this.#folder = join(stateFolder, SERVED_PORTS.path);
  }

  announce(project: string, ports?: readonly number[], more: Pick<Serving, "rights" | "opening"> = {}): void {
    const announced = ports && `${ports} ${more.opening}`;
    if (this.#announced === announced) return;
    if (this.#announced === undefined) this.#lease = takeLease(join(this.#folder, `${newRecordId()}.json`));
    this.#announced = announced;
    if (ports && this.#lease)
      writeStored(this.#lease.path, SERVED_PORTS.version, { pid: process.pid, project, ports, ...more });
    else this.#lease?.end();
  }
}
