import {
  createServer,
  request as httpRequest,
  type IncomingMessage,
  type Server,
  type ServerResponse,
} from "node:http";
import type { Socket } from "node:net";
import type { Duplex } from "node:stream";
import { AmbitDenied, messageOf } from "../../model/errors.ts";
import { isLoopbackName, upstreamFor } from "../../os/proxy-variables.ts";
import type { Egress } from "./egress.ts";
import { dial, splice } from "./sockets.ts";
import { dialUpstream, tunnelThrough, upstreamLogin } from "./upstream.ts";

/** Where a loopback port leads: to a server in the sandbox, nowhere, or to the host. */
export type LoopbackRoute = (port: number, isAllowed: boolean, egress: Egress) => Promise<Socket | "nowhere" | "host">;

const PROXY_HEADERS = ["host", "connection", "keep-alive", "proxy-authorization", "proxy-connection", "expect"];
const CHALLENGE = 'HTTP/1.1 407 Proxy Authentication Required\r\nProxy-Authenticate: Basic realm="ambit"\r\n';
const CLOSING = "Connection: close\r\nContent-Length: 0\r\n\r\n";

/** The only way out of a sandbox. Each command has its own login, so its approvals and refusals stay its own. */
export class EgressProxy {
  readonly #server: Server;
  readonly #logins = new WeakMap<Duplex, string>();
  readonly #routeLoopback: LoopbackRoute;
  readonly #commands = new Map<string, { readonly egress: Egress; readonly sockets: Set<Duplex> }>();

  constructor(routeLoopback: LoopbackRoute = async () => "host") {
    this.#routeLoopback = routeLoopback;
    this.#server = createServer({ requestTimeout: 0, requireHostHeader: false, maxHeaderSize: 1 << 16 })
      .on("request", (request, response) => void this.#forward(request, response))
      .on("connect", (request, client, head) => void this.#tunnel(request, client, head));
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
    const sockets = new Set<Duplex>();
    this.#commands.set(header, { egress, sockets });
    const release = (): void => {
      this.#commands.delete(header);
      for (const socket of sockets) socket.end(() => socket.destroy());
    };
    return { login, release };
  }

  #egressOf({ headers, socket }: IncomingMessage): Egress | undefined {
    const command = this.#commands.get(this.#logins.get(socket) ?? headers["proxy-authorization"] ?? "");
    if (!command) socket.end(CHALLENGE + CLOSING);
    else if (!command.sockets.has(socket))
      command.sockets.add(socket.on("close", () => command.sockets.delete(socket)));
    return command?.egress;
  }

  async #tunnel(request: IncomingMessage, client: Duplex, head: Buffer): Promise<void> {
    const egress = this.#egressOf(request);
    if (!egress) return;
    const url = /^[^/?#@\\]+:\d+$/.test(request.url ?? "") ? URL.parse(`http://${request.url}`) : null;
    try {
      const route = url && (await this.#route(egress, url, true));
      if (!route) return void client.end(`HTTP/1.1 ${url ? "502 Bad Gateway" : "400 Bad Request"}\r\n${CLOSING}`);
      client.write("HTTP/1.1 200 Connection Established\r\n\r\n");
      route.socket.write(head);
      splice(client, route.socket.unref());
    } catch (error) {
      const { status, text } = failureOf(error);
      client.end(
        `HTTP/1.1 ${status} ${status === 403 ? "Refused by Ambit" : "Bad Gateway"}\r\nConnection: close\r\nContent-Length: ${Buffer.byteLength(text)}\r\n\r\n${text}`,
      );
    }
  }

  async #forward(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const egress = this.#egressOf(request);
    if (!egress) return;
    const url = URL.parse(request.url ?? "");
    if (url?.protocol !== "http:") return void response.writeHead(400).end("Give an http:// URL, or use CONNECT.\n");
    try {
      const route = await this.#route(egress, url, false);
      // A client that waits for a server to come up must see a failure, not a page.
      if (!route) return void response.destroy();
      const { socket, upstream } = route;
      const path = (upstream ? url.origin : "") + url.pathname + url.search;
      // The host is the one that was decided, whatever the request says.
      const headers = [
        "Host",
        url.host,
        "Connection",
        "close",
        ...endToEnd(request.rawHeaders),
        ...(upstream ? upstreamLogin(upstream) : []),
      ];
      const onward = httpRequest({ method: request.method, path, headers, createConnection: () => socket.unref() });
      onward.on("error", () => response.destroy());
      onward.on("response", (answer) => {
        try {
          response.writeHead(answer.statusCode ?? 502, answer.statusMessage, endToEnd(answer.rawHeaders));
          answer.on("error", () => response.destroy()).pipe(response);
        } catch {
          response.destroy();
        }
      });
      response.on("close", () => socket.destroy());
      if (response.destroyed) socket.destroy();
      request.pipe(onward);
    } catch (error) {
      const { status, text } = failureOf(error);
      response.writeHead(status, { "Content-Type": "text/plain; charset=utf-8" }).end(text);
    }
  }

  /** `upstream` is set where the socket leads to a proxy that expects a plain request. */
  async #route(egress: Egress, url: URL, isTunnel: boolean): Promise<{ socket: Socket; upstream?: URL } | undefined> {
    const port = Number(url.port || 80);
    const endpoint = `${url.hostname}:${port}`;
    if (isLoopbackName(url.hostname)) {
      const route = await this.#routeLoopback(port, egress.allows(endpoint), egress);
      if (route !== "host") return route === "nowhere" ? undefined : { socket: route };
    }
    const upstream = upstreamFor(egress.env, url.hostname, port, isTunnel);
    const { addresses } = await egress.admit(isTunnel ? endpoint : url.href, endpoint, upstream !== undefined);
    if (!upstream) return { socket: await dial(addresses, port) };
    return isTunnel
      ? { socket: await tunnelThrough(upstream, endpoint) }
      : { socket: dialUpstream(upstream), upstream };
  }
}

function endToEnd(rawHeaders: readonly string[]): string[] {
  return rawHeaders.filter(
    (_each, index) => !PROXY_HEADERS.includes(rawHeaders[index - (index % 2)]?.toLowerCase() ?? ""),
  );
}

function failureOf(error: unknown): { status: number; text: string } {
  return {
    status: error instanceof AmbitDenied ? 403 : 502,
    text: `ambit: ${messageOf(error) || "The connection failed."}\n`,
  };
}
