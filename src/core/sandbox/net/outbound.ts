import { Agent, type IncomingMessage } from "node:http";
import type { Socket } from "node:net";
import type { Duplex } from "node:stream";
import type { HttpRequest } from "../../model/effect.ts";
import { exchange, isForMethod, maySend, type RequestHead, type Token } from "../../network/tokens.ts";
import { upstreamFor } from "../../os/proxy-variables.ts";
import { plainPath, requestTo } from "../../policy/request-readings.ts";
import type { Egress } from "./egress.ts";
import type { Interceptor } from "./interceptor.ts";
import { endToEnd, type Onward } from "./relay.ts";
import { dial } from "./sockets.ts";
import { dialUpstream, tunnelThrough, upstreamLogin } from "./upstream.ts";

/** A tunnel whose requests the proxy reads. Like any tunnel, it keeps to the addresses that it first led to. */
export interface OpenedTunnel {
  readonly origin: string;
  addresses?: readonly string[];
}

/** Under the five seconds after which many servers close an idle connection. */
const IDLE_MS = 4000;

export function portOf({ port, protocol }: URL): number {
  return Number(port || (protocol === "https:" ? 443 : 80));
}

export function endpointOf(url: URL): string {
  return `${url.hostname}:${portOf(url)}`;
}

/** Decides one command's HTTP requests, puts its tokens in, and keeps connections to the hosts that are inspected. */
export class Outbound {
  readonly egress: Egress;
  readonly #interceptor: Interceptor;
  readonly #agents = new Map<string, Agent>();

  constructor(egress: Egress, interceptor: Interceptor) {
    this.egress = egress;
    this.#interceptor = interceptor;
  }

  /** Rejects with `AmbitDenied`, or the error of a connection. */
  async prepare(url: URL, request: IncomingMessage, tunnel?: OpenedTunnel): Promise<Onward> {
    const { egress } = this;
    const [port, endpoint, headers] = [portOf(url), endpointOf(url), endToEnd(request)];
    const upstream = upstreamFor(egress.env, url.hostname, port, url.protocol === "https:");
    const traffic = { request: requestTo(url.href, request.method, headers) };
    const { addresses } = await egress.admit(url.href, endpoint, !!upstream, { traffic, known: tunnel?.addresses });
    if (tunnel) tunnel.addresses = addresses;

    const isBounded = egress.boundsRequests(endpoint, addresses);
    const head = { path: (isBounded ? plainPath(url.pathname) : url.pathname) + url.search, headers };
    const tokens = egress.tokensAt(endpoint);
    const isHost = tokens.length > 0 && !egress.leadsIntoSandbox(addresses, port);
    const filled =
      tokens.length > 0
        ? exchange(tokens, isHost ? this.#sendable(tokens, url, head, traffic.request) : [], head)
        : head;
    const onward = {
      host: url.host,
      ...filled,
      ...(upstream && url.protocol === "http:" && viaProxy(upstream, url, filled)),
    };

    const connect = (): Promise<Socket> => this.#connect(url, addresses, upstream);
    // A connection that once led into a sandbox must not be used for a token later.
    if (isBounded || tokens.length > 0)
      return { ...onward, via: { agent: this.#agent(`${url.origin} ${addresses} ${isHost}`, connect) } };
    const socket = await connect();
    return { ...onward, via: { createConnection: () => socket } };
  }

  close(): void {
    for (const agent of this.#agents.values()) agent.destroy();
    this.#agents.clear();
  }

  #sendable(tokens: readonly Token[], url: URL, head: RequestHead, request: HttpRequest | undefined): Token[] {
    const sent = tokens.filter((token) => maySend(token, url) && isForMethod(token, request));
    for (const token of tokens) {
      if (sent.includes(token) || !JSON.stringify(head).includes(token.standIn)) continue;
      if (!maySend(token, url))
        this.egress.note(`${token.name} is not sent over plain HTTP, so ${url.host} got its stand-in. Use https.`);
      // An audit is a POST that a registry answers without a login.
      else if (request?.method !== "POST")
        this.egress.note(
          `The user's login for ${url.host} is only for downloads. To publish, name the command itself, such as \`npm publish\`, and the user is asked.`,
        );
    }
    return sent;
  }

  async #connect(url: URL, addresses: readonly string[], upstream: URL | undefined): Promise<Socket> {
    if (url.protocol === "http:")
      return (upstream ? dialUpstream(upstream) : await dial(addresses, portOf(url))).unref();
    const socket = await (upstream ? tunnelThrough(upstream, endpointOf(url)) : dial(addresses, portOf(url)));
    return this.#interceptor.connect(socket.unref(), url.hostname, this.egress.authorities).catch((error: Error) => {
      this.egress.note(`A connection to ${endpointOf(url)} failed. ${error.message}`);
      throw error;
    });
  }

  #agent(key: string, connect: () => Promise<Socket>): Agent {
    const createConnection = (_options: unknown, done: (error: Error | null, socket?: Duplex) => void): void =>
      void connect().then((socket) => {
        // A connection that the server has ended must leave the pool.
        socket.allowHalfOpen = false;
        done(null, socket);
      }, done);
    const agent =
      this.#agents.get(key) ?? Object.assign(new Agent({ keepAlive: true, timeout: IDLE_MS }), { createConnection });
    this.#agents.set(key, agent);
    return agent;
  }
}

function viaProxy(upstream: URL, { origin }: URL, { path, headers }: RequestHead): RequestHead {
  return { path: origin + path, headers: [...headers, ...upstreamLogin(upstream)] };
}
