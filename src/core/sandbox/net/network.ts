import type { AddressInfo, Server, Socket } from "node:net";
import { type Namespaces, sandboxFailure } from "../linux/namespaces.ts";
import { isServedByProject } from "../served-ports.ts";
import type { Workload } from "../workload.ts";
import { Arrivals } from "./arrivals.ts";
import { DirectConnections } from "./direct.ts";
import type { Egress } from "./egress.ts";
import { Forwarding } from "./forwarding.ts";
import { listeningPorts } from "./listeners.ts";
import { EgressProxy } from "./proxy.ts";
import { SocketHelper } from "./socket-helper.ts";
import { dial, splice } from "./sockets.ts";
import { StandInAddresses } from "./stand-in-addresses.ts";

/** A port on the session's loopback that forwards to the same port on the host, where no supervisor routes connections. */
interface Door {
  readonly server: Promise<Server | undefined>;
  readonly users: Set<Egress>;
}

/** All traffic into and out of a session's network namespace. */
export class SessionNetwork {
  readonly forwarding: Forwarding;
  readonly #socketHelper: SocketHelper;
  readonly #proxy = new EgressProxy((port, isAllowed, egress) => this.#routeLoopback(port, isAllowed, egress));
  readonly #pid: number;
  readonly #arrivals: Arrivals;
  readonly #addresses = new StandInAddresses();
  readonly #workloads = new WeakMap<Egress, Workload>();
  readonly #doors = new Map<number, Door>();
  #listener: Promise<Server> | undefined;
  #port: number | undefined;

  constructor(namespaces: Namespaces) {
    this.#socketHelper = new SocketHelper(namespaces);
    this.#pid = namespaces.pid;
    this.#arrivals = new Arrivals(this.#socketHelper);
    this.forwarding = new Forwarding(namespaces.pid, this.#socketHelper);
  }

  /** Starts the proxy's listener. That takes a process of its own, so it waits for a command that may connect. */
  open(): Promise<Server> {
    this.#listener ??= this.#socketHelper.listen(0).then((listener) => {
      if (!listener) {
        this.#listener = undefined;
        throw sandboxFailure("Its network namespace cannot be entered with nsenter.");
      }
      this.#port = (listener.address() as AddressInfo).port;
      return listener.on("connection", (socket) => this.#proxy.accept(socket));
    });
    return this.#listener;
  }

  /** Gives one command access to the proxy, and forwards those of `hostPorts` that it is allowed. */
  async join(egress: Egress, hostPorts: readonly number[]): Promise<{ proxyUrl: string; leave(): void }> {
    await this.open();
    const forwarded = this.forwarding.ports;
    const ports = hostPorts.filter((port) => !forwarded.includes(port) && loopbackName(egress, port));
    const { login, release } = this.#proxy.register(egress);
    await Promise.all(ports.map((port) => this.#openDoor(port, egress)));
    const leave = (): void => {
      release();
      for (const port of ports) this.#leaveDoor(port, egress);
    };
    return { proxyUrl: `http://${login}@127.0.0.1:${this.#port}`, leave };
  }

  /** The way out for a command's programs that ignore the proxy. */
  direct(workload: Workload, egress: Egress, proxyUrl: string | undefined): DirectConnections {
    this.#workloads.set(egress, workload);
    return new DirectConnections(workload, egress, {
      arrivals: this.#arrivals,
      addresses: this.#addresses,
      socketHelper: this.#socketHelper,
      isOwnPort: (port) => this.forwarding.ports.includes(port) || listeningPorts(this.#pid).has(port),
      toProxy: (client) => this.#proxy.accept(client, proxyUrl),
    });
  }

  forwardPorts(): void {
    const own = [this.#port, this.#arrivals.port, ...this.#doors.keys()].filter((port) => port !== undefined);
    if (this.#port) this.forwarding.refresh(own);
  }

  close(): void {
    this.forwarding.close();
    this.#listener?.then((listener) => listener.close()).catch(() => {});
    this.#arrivals.close();
    this.#socketHelper.close();
  }

  async #routeLoopback(port: number, isAllowed: boolean, egress: Egress): Promise<Socket | "nowhere" | "host"> {
    if (await this.#doors.get(port)?.server) return "host";
    const inner = await this.#socketHelper.connect(port);
    if (inner) return inner;
    if (this.forwarding.ports.includes(port)) return "nowhere";
    if (isAllowed) return "host";
    const { gate } = this.#workloads.get(egress) ?? {};
    if (gate && isServedByProject(gate, port)) return dial(["127.0.0.1"], port).catch(() => "nowhere" as const);
    return listeningPorts().has(port) ? "host" : "nowhere";
  }

  #openDoor(port: number, egress: Egress): Promise<unknown> {
    const users = this.#doors.get(port)?.users ?? new Set();
    const server =
      this.#doors.get(port)?.server ??
      this.#socketHelper
        .listen(port)
        .then((made) => made?.on("connection", (client) => void pass(client, port, users)));
    this.#doors.set(port, { server, users: users.add(egress) });
    return server;
  }

  #leaveDoor(port: number, egress: Egress): void {
    const door = this.#doors.get(port);
    if (!door?.users.delete(egress) || door.users.size > 0) return;
    this.#doors.delete(port);
    void door.server.then((server) => server?.close());
  }
}

function loopbackName(egress: Egress, port: number): string | undefined {
  return [`localhost:${port}`, `127.0.0.1:${port}`].find((endpoint) => egress.allows(endpoint));
}

async function pass(client: Socket, port: number, [egress]: ReadonlySet<Egress>): Promise<void> {
  const endpoint = egress && loopbackName(egress, port);
  try {
    if (!endpoint) return void client.destroy();
    const { addresses } = await egress.admit(endpoint, endpoint, false);
    splice(client.unref(), (await dial(addresses, port)).unref());
  } catch {
    client.destroy();
  }
}
