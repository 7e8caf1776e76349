import type { Socket as DatagramSocket } from "node:dgram";
import type { Socket } from "node:net";
import { AmbitDenied, codeOf } from "../../model/errors.ts";
import { upstreamFor } from "../../os/proxy-variables.ts";
import { isLoopback } from "../../policy/endpoint.ts";
import { UNIX } from "../../policy/socket-rules.ts";
import type { Destination, Route } from "../../supervisor/protocol.ts";
import { isServedByProject } from "../served-ports.ts";
import type { Workload } from "../workload.ts";
import type { Arrivals, Taker } from "./arrivals.ts";
import type { Egress } from "./egress.ts";
import { isListeningAt } from "./listeners.ts";
import type { SocketHelper } from "./socket-helper.ts";
import { dial, splice } from "./sockets.ts";
import { PROXY_STAND_IN, type StandInAddresses } from "./stand-in-addresses.ts";
import { tunnelThrough } from "./upstream.ts";

/** What libc and desktop libraries try unasked, and do without. */
const ROUTINE =
  /^\/dev\/log$|^(\/var)?\/run\/(\.?nscd|systemd\/(journal|userdb|resolve|notify)|dbus|avahi-daemon|samba\/winbindd|nslcd|user\/\d+\/(bus|pulse|pipewire|at-spi))|^\/var\/lib\/sss\//;
/** The program's thread waits in `connect`, where its own time limit cannot end it. */
const DIAL_MS = 10_000;
const REFUSED: Route = { error: "ECONNREFUSED" };

/** The parts of a session's network that its commands' direct connections share. */
export interface DirectWays {
  readonly arrivals: Arrivals;
  readonly addresses: StandInAddresses;
  readonly socketHelper: SocketHelper;
  /** Whether a server in the session has the port, or had it a moment ago. */
  isOwnPort(port: number): boolean;
  /** Serves a connection as this command's to the proxy. */
  toProxy(client: Socket): void;
  /** Has the proxy decide each request on a connection to `host:port`. */
  inspect(client: Socket, endpoint: string): void;
}

/** Decides and carries the connections that one command makes without the proxy. */
export class DirectConnections {
  readonly #workload: Workload;
  readonly #egress: Egress;
  readonly #ways: DirectWays;
  /** A client that tries again and again is recorded and explained once. */
  readonly #refused = new Set<string>();
  readonly #socketAnswers = new Map<string, Promise<Route>>();
  /** Whether a connection followed, by each name that was looked up. */
  readonly #lookedUp = new Map<string, boolean>();
  readonly #open = new Set<Socket>();
  #nameServer: Promise<DatagramSocket | undefined> | undefined;

  constructor(workload: Workload, egress: Egress, ways: DirectWays) {
    this.#workload = workload;
    this.#egress = egress;
    this.#ways = ways;
  }

  /** The notes on the command's network that no route has given already. */
  get notes(): string[] {
    const [name] = [...this.#lookedUp].find(([, isUsed]) => !isUsed) ?? [];
    const lookUp = `${name} was not really looked up: the sandbox gives a stand-in address that is good only for TCP connections. A command that needs real DNS answers can run outside the sandbox by a \`shell\` rule.`;
    return [...this.#untold(this.#egress.refusals), ...(name ? [lookUp] : [])];
  }

  takeRefusals(): string[] {
    const untold = this.#untold(this.#egress.takeRefusals());
    this.#refused.clear();
    return untold;
  }

  #untold(refusals: readonly string[]): string[] {
    return refusals.filter((line) => ![...this.#refused].some((endpoint) => isRefusalOf(endpoint, line)));
  }

  readonly route = async (to: Destination): Promise<Route> => {
    if (to.kind === "unix") return this.#routeSocket(to.path);
    if (to.kind === "dns") return this.#routeLookUp();
    const take = await this.#reach(to.host, to.port);
    if (typeof take !== "function") return take;
    const port = await this.#ways.arrivals.expect(to.from, take);
    return port ? { port } : REFUSED;
  };

  close(): void {
    for (const socket of this.#open) socket.end(() => socket.destroy());
    void this.#nameServer?.then((server) => server?.close());
  }

  async #reach(address: string, port: number): Promise<Taker | Route> {
    if (address === PROXY_STAND_IN.host) return (client) => client && this.#ways.toProxy(client);
    const name = this.#ways.addresses.nameAt(address);
    if (name) this.#lookedUp.set(name, true);
    const isLocal = isLoopback(address);
    if (isLocal && (!isListeningAt(address, port) || this.#ways.isOwnPort(port))) return REFUSED;

    const literal = `${name ?? (address.includes(":") ? `[${address}]` : address)}:${port}`;
    const endpoint = isLocal ? this.#loopbackName(literal, port) : literal;
    if ((this.#refused.has(endpoint) || this.#egress.isChatter(endpoint)) && !this.#egress.allows(endpoint))
      return REFUSED;
    try {
      const { gate } = this.#workload;
      if (address === "127.0.0.1" && isServedByProject(gate, port)) return await this.#carry(dial([address], port));
      const names = isLocal && !["127.0.0.1", "::1"].includes(address) ? [literal] : [endpoint, literal];
      const opened = names.find((each) => this.#egress.opens(each));
      if (opened) return (client) => client && this.#ways.inspect(client, opened);
      const upstream = [80, 443].includes(port) ? upstreamFor(gate.env, name ?? address, port, true) : undefined;
      const { addresses } = await this.#egress.admit(endpoint, endpoint, upstream !== undefined);
      return await this.#carry(
        upstream ? tunnelThrough(upstream, endpoint) : dial(isLocal ? [address] : addresses, port),
      );
    } catch (error) {
      if (error instanceof AmbitDenied) return this.#refusal(endpoint, error);
      const code = codeOf(error);
      if (code === "ECONNREFUSED" || code === "ETIMEDOUT" || code === "ENETUNREACH") return { error: code };
      const isUnknown = code === "ENOTFOUND" || code === "EAI_AGAIN";
      return { error: "EHOSTUNREACH", note: isUnknown ? `The name ${name} does not resolve (${code}).` : undefined };
    }
  }

  /** `localhost` stands for every loopback address, unless a rule names the address itself. */
  #loopbackName(literal: string, port: number): string {
    const general = `localhost:${port}`;
    const { policy } = this.#workload.gate;
    const { verdict, rule } = policy.network(literal);
    const isSingledOut = verdict !== "allow" && rule !== undefined && rule !== policy.network(general).rule;
    return isSingledOut || (!this.#egress.allows(general) && this.#egress.allows(literal)) ? literal : general;
  }

  #carry(dialling: Promise<Socket>): Promise<Taker | Route> {
    return new Promise((done, fail) => {
      let isLate = false;
      const timer = setTimeout(() => {
        isLate = true;
        done({ error: "ETIMEDOUT" });
      }, DIAL_MS).unref();
      const take = (server: Socket): void => {
        if (isLate) return void server.destroy();
        this.#open.add(server.unref().on("close", () => this.#open.delete(server)));
        done((client) => (client ? splice(client, server) : server.destroy()));
      };
      void dialling.then(take, fail).finally(() => clearTimeout(timer));
    });
  }

  /** A person is asked about a socket once, and the answer holds for this command. */
  #routeSocket(path: string): Promise<Route> | Route {
    const { gate, admitting } = this.#workload;
    const target = UNIX + path;
    const call = { op: "network", target } as const;
    const isAllowed = gate.check(call, admitting).verdict === "allow";
    if (!isAllowed && ROUTINE.test(path)) return { error: "ENOENT" };
    const answer =
      (isAllowed ? undefined : this.#socketAnswers.get(path)) ??
      gate.admit(call, admitting).then(
        (): Route => ({ port: 0 }),
        (error) => (error instanceof AmbitDenied ? this.#refusal(target, error) : Promise.reject(error)),
      );
    this.#socketAnswers.set(path, answer);
    return answer;
  }

  async #routeLookUp(): Promise<Route> {
    this.#nameServer ??= this.#ways.socketHelper.bind().then((server) =>
      server?.on("message", (query, { port, address }) => {
        const { reply, name } = this.#ways.addresses.answer(query) ?? {};
        if (name && !this.#lookedUp.has(name)) this.#lookedUp.set(name, false);
        if (reply && port > 0) server.send(reply, port, address);
      }),
    );
    const server = await this.#nameServer;
    return server ? { port: server.address().port } : REFUSED;
  }

  #refusal(endpoint: string, { decision, message }: AmbitDenied): Route {
    this.#refused.add(endpoint);
    // Only the first refusal has the approval's id, and that may have been the proxy's.
    const line =
      this.#egress.refusals.find((each) => isRefusalOf(endpoint, each)) ??
      `A connection to ${endpoint} was refused. ${message}`;
    const unnamed = decision.effects.find(({ verdict, rule }) => verdict !== "allow" && rule === "otherwise");
    const remedy = unnamed ? ` The rule \`network: ["${unnamed.target}"]\` under \`allow\` would let it pass.` : "";
    return { ...REFUSED, note: line + remedy };
  }
}

function isRefusalOf(endpoint: string, line: string): boolean {
  return line.startsWith(`A connection to ${endpoint} was refused.`);
}
