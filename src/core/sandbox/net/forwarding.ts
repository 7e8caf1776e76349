import { createServer, type Server } from "node:net";
import { processFile } from "../../os/processes.ts";
import { listeningPorts } from "./listeners.ts";
import type { SocketHelper } from "./socket-helper.ts";
import { splice } from "./sockets.ts";

/** Listing listeners reads a machine-wide table, so between full scans only a changed count triggers one. */
const FULL_LOOK_MS = 3000;

/** Makes each port that listens in a session reachable on the host's loopback, for the user's browser. */
export class Forwarding {
  readonly #pid: number;
  readonly #socketHelper: SocketHelper;
  readonly #servers = new Map<number, Server>();
  #sockets = 0;
  #lookedAt = 0;

  constructor(pid: number, socketHelper: SocketHelper) {
    this.#pid = pid;
    this.#socketHelper = socketHelper;
  }

  /** Without those whose port may yet turn out to be taken on the host. */
  get ports(): number[] {
    return [...this.#servers].flatMap(([port, { listening }]) => (listening ? port : []));
  }

  /** Those that are about to listen on the host. */
  get opening(): number[] {
    return [...this.#servers].flatMap(([port, { listening }]) => (listening ? [] : port));
  }

  /** `own` are the ports that Ambit itself listens on in the session. */
  refresh(own: readonly number[]): void {
    const sockets = ["net/sockstat", "net/sockstat6"].reduce(
      (sum, file) => sum + Number(/TCP6?: inuse (\d+)/.exec(processFile(this.#pid, file))?.[1] ?? 0),
      0,
    );
    if (sockets === this.#sockets && performance.now() - this.#lookedAt < FULL_LOOK_MS) return;
    [this.#sockets, this.#lookedAt] = [sockets, performance.now()];
    const wanted = sockets > own.length ? listeningPorts(this.#pid) : new Set<number>();
    for (const port of own) wanted.delete(port);
    for (const port of this.#servers.keys()) if (!wanted.has(port)) this.#drop(port);
    for (const port of wanted) if (!this.#servers.has(port)) this.#forward(port);
  }

  close(): void {
    for (const port of this.#servers.keys()) this.#drop(port);
    this.#sockets = 0;
  }

  #forward(port: number): void {
    const server = createServer({ allowHalfOpen: true, noDelay: true }, async (client) => {
      client.on("error", () => {}).unref();
      const inner = await this.#socketHelper.connect(port);
      if (inner) splice(client, inner.unref());
      else client.destroy();
    });
    // A port that is taken on the host is tried again at the next look.
    server.on("error", () => this.#drop(port)).unref();
    this.#servers.set(port, server.listen({ port, host: "127.0.0.1", exclusive: true }));
  }

  #drop(port: number): void {
    this.#servers.get(port)?.close();
    this.#servers.delete(port);
  }
}
