import { createServer, type IncomingMessage, type Server, ServerResponse, STATUS_CODES } from "node:http";
import type { Socket } from "node:net";
import type { Duplex } from "node:stream";
import { AmbitDenied, codeOf, messageOf } from "../../model/errors.ts";
import { isLoopbackName, upstreamFor } from "../../os/proxy-variables.ts";
import type { Egress } from "./egress.ts";
import { Interceptor } from "./interceptor.ts";
import { endpointOf, type OpenedTunnel, Outbound, portOf } from "./outbound.ts";
import { endToEnd, headersOf, headText, isWebSocket, relay } from "./relay.ts";
import { dial, splice } from "./sockets.ts";
import { tunnelThrough } from "./upstream.ts";

/** Where a loopback port leads: to a server in the sandbox, nowhere, or to the host. */
export type LoopbackRoute = (port: number, isAllowed: boolean, egress: Egress) => Promise<Socket | "nowhere" | "host">;

interface Command {
  readonly outbound: Outbound;
  readonly sockets: Set<Duplex>;
}

const CHALLENGE = 'HTTP/1.1 407 Proxy Authentication Required\r\nProxy-Authenticate: Basic realm="ambit"\r\n';
const CLOSING = "Connection: close\r\nContent-Length: 0\r\n\r\n";
const ESTABLISHED = "HTTP/1.1 200 Connection Established\r\n\r\n";
const TLS_HANDSHAKE = 0x16;
/** A client that sends nothing is waiting for a server that speaks first, which is not HTTP. */
const SILENCE_MS = 30_000;

/** The only way out of a sandbox. Each command has its own login, so its approvals and refusals stay its own. */
export class EgressProxy {
  readonly #server: Server;
  readonly #logins = new WeakMap<Duplex, string>();
  readonly #routeLoopback: LoopbackRoute;
  readonly #interceptor = new Interceptor();
  readonly #commands = new Map<string, Command>();
  readonly #opened = new WeakMap<Duplex, OpenedTunnel & { readonly command: Command }>();

  constructor(routeLoopback: LoopbackRoute = async () => "host") {
    this.#routeLoopback = routeLoopback;
    const limits = { requestTimeout: 0, keepAliveTimeout: 120_000, requireHostHeader: false, maxHeaderSize: 1 << 16 };
    this.#server = createServer(limits)
      .on("request", (request, response) => void this.#forward(request, response, false))
      .on("upgrade", (request, _client, head) => this.#upgrade(request, head))
      .on("connect", (request, _client, head) => void this.#tunnel(request, head));
  }

  /** With a command's `proxyUrl`, the connection is known to be that command's and needs no login. */
  accept(socket: Socket, proxyUrl?: string): void {
    const { username, password } = URL.parse(proxyUrl ?? "") ?? {};
    if (username) this.#logins.set(socket, `Basic ${btoa(`${username}:${password}`)}`);
    this.#server.emit("connection", socket.on("error", () => {}).unref());
  }

  /** Gives a command's `user:password`, and the function that ends its connections. */
  register(egress: Egress): { login: string; release(): void } {
    const login = `ambit:${crypto.randomUUID()}`;
    const header = `Basic ${Buffer.from(login).toString("base64")}`;
    const command = { outbound: new Outbound(egress, this.#interceptor), sockets: new Set<Duplex>() };
    this.#commands.set(header, command);
    const release = (): void => {
      this.#commands.delete(header);
      for (const socket of command.sockets) socket.end(() => socket.destroy());
      command.outbound.close();
    };
    return { login, release };
  }

  /** The certificate that a command must trust, if the proxy may open TLS for it. */
  async authorityFor(egress: Egress): Promise<string | undefined> {
    return egress.inspectsAny ? this.#interceptor.certificate() : undefined;
  }

  /** Takes a connection that is meant for `host:port`, and serves it one decided request at a time. */
  async inspect(client: Socket, egress: Egress, endpoint: string): Promise<void> {
    const command = [...this.#commands.values()].find(({ outbound }) => outbound.egress === egress);
    if (!command) return void client.destroy();
    const failed = (why: string): void =>
      egress.note(`A connection to ${endpoint} failed. Ambit reads the requests to this host, and ${why}.`);
    const first = await firstBytes(own(command, client));
    const isSecure = first?.[0] === TLS_HANDSHAKE;
    if (!isSecure && !/^(?!PRI )[A-Z]+( |$)/.test(first?.toString("latin1", 0, 16) ?? "")) {
      if (!client.destroyed && !client.readableEnded) failed("only HTTP/1.1 and WebSockets can pass");
      return void client.destroy();
    }
    const origin = `${isSecure ? "https" : "http"}://${endpoint}`;
    const socket = isSecure ? await this.#interceptor.accept(client, new URL(origin).hostname) : client;
    const distrusted = ({ message }: Error): void => {
      if (/alert|no application protocol/.test(message))
        failed("the program must take HTTP/1.1 and trust the authorities in $SSL_CERT_FILE");
      socket.destroy();
    };
    if (isSecure) own(command, socket).on("_tlsError", distrusted);
    this.#opened.set(socket, { command, origin });
    this.accept(socket);
    socket.resume();
  }

  #commandOf({ headers, socket }: IncomingMessage): Command | undefined {
    const command = this.#commands.get(this.#logins.get(socket) ?? headers["proxy-authorization"] ?? "");
    if (command) own(command, socket);
    else socket.end(CHALLENGE + CLOSING);
    return command;
  }

  async #tunnel(request: IncomingMessage, head: Buffer): Promise<void> {
    const client = request.socket;
    if (this.#opened.has(client)) return void client.destroy();
    const egress = this.#commandOf(request)?.outbound.egress;
    if (!egress) return;
    const url = /^[^/?#@\\]+:\d+$/.test(request.url ?? "") ? URL.parse(`http://${request.url}`) : null;
    if (!url) return void client.end(`HTTP/1.1 400 Bad Request\r\n${CLOSING}`);
    try {
      const inner = await this.#inner(egress, url);
      if (inner === "nowhere") return void client.end(`HTTP/1.1 502 Bad Gateway\r\n${CLOSING}`);
      const server = inner === "host" ? await rawTunnel(egress, url) : inner;
      client.write(ESTABLISHED);
      client.unshift(head);
      if (server) splice(client, server.unref());
      else await this.inspect(client, egress, endpointOf(url));
    } catch (error) {
      const { status, text } = failureOf(error);
      client.end(
        `HTTP/1.1 ${status} ${status === 403 ? "Refused by Ambit" : "Bad Gateway"}\r\nConnection: close\r\nContent-Length: ${Buffer.byteLength(text)}\r\n\r\n${text}`,
      );
    }
  }

  /** Node has handed the connection over. Any other offer than a WebSocket is declined, by serving it again without. */
  #upgrade(request: IncomingMessage, head: Buffer): void {
    const { socket, method, url, httpVersion } = request;
    socket.unshift(head);
    if (isWebSocket(request)) {
      const response = new ServerResponse(request).on("finish", () => socket.end(() => socket.destroy()));
      response.shouldKeepAlive = false;
      try {
        response.assignSocket(socket);
      } catch {
        // An answer to an earlier request is still on its way.
        socket.destroy();
        return;
      }
      void this.#forward(request, response, true);
      return;
    }
    const headers = headersOf(request).filter(([name]) => name.toLowerCase() !== "upgrade");
    socket.unshift(headText(`${method} ${url} HTTP/${httpVersion}`, headers));
    this.#server.emit("connection", socket);
  }

  async #forward(request: IncomingMessage, response: ServerResponse, upgrades: boolean): Promise<void> {
    const tunnel = this.#opened.get(request.socket);
    const outbound = (tunnel?.command ?? this.#commandOf(request))?.outbound;
    if (!outbound) return;
    const url = urlOf(request.url ?? "", tunnel);
    if (!url)
      return void response.writeHead(400).end(tunnel ? "Give a path.\n" : "Give an http:// URL, or use CONNECT.\n");
    try {
      const inner = tunnel ? "host" : await this.#inner(outbound.egress, url);
      // A client that waits for a server to come up must see a failure, not a page.
      if (inner === "nowhere") return void response.destroy();
      const onward =
        inner === "host"
          ? await outbound.prepare(url, request, tunnel)
          : {
              host: url.host,
              path: url.pathname + url.search,
              headers: endToEnd(request),
              via: { createConnection: () => inner.unref() },
            };
      await relay(request, response, onward, upgrades);
    } catch (error) {
      // A server that hangs up is passed on as that, since clients try again after it.
      if (response.headersSent || codeOf(error) === "ECONNRESET") return void response.destroy();
      const { status, text } = failureOf(error);
      response.writeHead(status, STATUS_CODES[status], { "Content-Type": "text/plain; charset=utf-8" }).end(text);
    }
  }

  async #inner(egress: Egress, url: URL): ReturnType<LoopbackRoute> {
    return isLoopbackName(url.hostname)
      ? this.#routeLoopback(portOf(url), egress.allows(endpointOf(url)), egress)
      : "host";
  }
}

/** A connection to the host that was admitted as a whole, or none where each request on it must be read. */
async function rawTunnel(egress: Egress, url: URL): Promise<Socket | undefined> {
  const [endpoint, traffic] = [endpointOf(url), { proxied: true }];
  // Nothing is looked up or dialled for it before its first request is admitted.
  if (egress.opens(endpoint)) return undefined;
  const upstream = upstreamFor(egress.env, url.hostname, portOf(url), true);
  const { addresses } = await egress.admit(endpoint, endpoint, upstream !== undefined, { traffic });
  if (egress.inspects(endpoint, addresses)) return undefined;
  return upstream ? tunnelThrough(upstream, endpoint) : dial(addresses, portOf(url));
}

/** In a tunnel the host is the one that was decided, whatever the request names. */
function urlOf(target: string, tunnel: OpenedTunnel | undefined): URL | null {
  if (tunnel) return target.startsWith("/") ? URL.parse(tunnel.origin + target) : null;
  const url = URL.parse(target);
  return url?.protocol === "http:" ? url : null;
}

/** Has a connection end with its command. */
function own({ sockets }: Command, socket: Socket): Socket {
  if (!sockets.has(socket)) sockets.add(socket.on("error", () => {}).on("close", () => sockets.delete(socket)));
  return socket;
}

/** Leaves the bytes unread, and the socket paused. */
function firstBytes(socket: Socket): Promise<Buffer | undefined> {
  return new Promise((done) => {
    const settle = (bytes?: Buffer): void => {
      clearTimeout(timer);
      socket.off("data", settle).off("end", none).off("close", none).pause();
      if (bytes) socket.unshift(bytes);
      done(bytes);
    };
    const none = (): void => settle();
    const timer = setTimeout(none, SILENCE_MS).unref();
    socket.on("data", settle).on("end", none).on("close", none).resume();
  });
}

function failureOf(error: unknown): { status: number; text: string } {
  return {
    status: error instanceof AmbitDenied ? 403 : 502,
    text: `ambit: ${messageOf(error) || "The connection failed."}\n`,
  };
}
