// Loaded into each Node process in the sandbox, whose clients would otherwise not look for a proxy.
import type { Socket } from "node:net";
import { isLoopbackName } from "../../os/proxy-variables.ts";
import { proxySockets } from "./proxy-sockets.ts";

interface Origin {
  readonly protocol: string;
  readonly hostname: string;
  readonly port: string;
}

function direct(host: string, port: number): Promise<Socket> {
  return new Promise((done, fail) => {
    const socket: Socket = require("node:net").connect({ host, port, autoSelectFamily: true }, () => done(socket));
    socket.once("error", fail);
  });
}

function tunnel(proxy: URL, host: string, port: number): Promise<Socket> {
  const { request }: typeof import("node:http") = require("node:http");
  const path = `${host.includes(":") ? `[${host}]` : host}:${port}`;
  const login = Buffer.from(`${proxy.username}:${proxy.password}`).toString("base64");
  const headers = { host: path, "proxy-authorization": `Basic ${login}` };
  return new Promise((done, fail) => {
    request({ host: proxy.hostname, port: proxy.port, method: "CONNECT", path, headers, agent: false })
      .on("connect", ({ statusCode }, socket) => {
        if (statusCode === 200) return done(socket);
        socket.destroy();
        fail(new Error(`Ambit's proxy answered ${statusCode} for ${path}`));
      })
      .on("error", fail)
      .end();
  });
}

async function connect(proxy: URL, { protocol, hostname, port: named }: Origin): Promise<Socket> {
  const host = hostname.replace(/^\[|\]$/g, "");
  const port = Number(named || (protocol === "https:" ? 443 : 80));
  // A server in the sandbox comes first, and where there is none at all the error is the usual one.
  const socket = await (isLoopbackName(host)
    ? direct(host, port).catch((refusal) => tunnel(proxy, host, port).catch(() => Promise.reject(refusal)))
    : tunnel(proxy, host, port));
  if (protocol !== "https:") return socket;
  return new Promise((done, fail) => {
    const options = { socket, host, servername: /[a-z]$/i.test(host) ? host : undefined, ALPNProtocols: ["http/1.1"] };
    const secured: Socket = require("node:tls").connect(options, () => done(secured));
    secured.once("error", fail);
  });
}

/** Node does not export its HTTP client, but keeps the one in use under a well-known symbol. */
function useProxy(proxy: URL): void {
  new Response();
  const slots = globalThis as unknown as Record<symbol, object>;
  for (const slot of Object.getOwnPropertySymbols(globalThis)) {
    if (!slot.description?.startsWith("undici.globalDispatcher.") || slots[slot]?.constructor.name !== "Agent")
      continue;
    const Agent = slots[slot].constructor as new (options: object) => object;
    slots[slot] = new Agent({
      connect: (origin: Origin, done: (error: unknown, socket?: Socket) => void) =>
        void connect(proxy, origin).then((socket) => done(null, socket), done),
    });
  }
}

/** The sandbox has only a loopback, from which programs such as Yarn conclude that they are offline. */
function seemOnline(): void {
  const os: typeof import("node:os") = require("node:os");
  const { networkInterfaces } = os;
  const [address, netmask, mac] = ["127.0.0.2", "255.0.0.0", "00:00:00:00:00:00"];
  os.networkInterfaces = () => ({
    ...networkInterfaces(),
    ambit: [{ address, netmask, mac, family: "IPv4", internal: true, cidr: `${address}/8` }],
  });
}

const { fetch: ownFetch } = globalThis;
const named = process.env.https_proxy;
if (named) proxySockets(named);
if (named && process.platform === "linux") seemOnline();
if (ownFetch && named) {
  // On first use only: loading the client takes longer than many programs run.
  let isReady = false;
  globalThis.fetch = function fetch(input, init) {
    if (!isReady) useProxy(new URL(named));
    isReady = true;
    return ownFetch(input, init);
  };
}
