import { request as httpRequest } from "node:http";
import { connect, type Socket } from "node:net";
import type { Header } from "../../network/tokens.ts";

export function upstreamLogin({ username, password }: URL): Header[] {
  const login = Buffer.from(`${decodeURIComponent(username)}:${decodeURIComponent(password)}`).toString("base64");
  return username ? [["Proxy-Authorization", `Basic ${login}`]] : [];
}

export function dialUpstream({ protocol, hostname, port }: URL): Socket {
  const host = hostname.replace(/^\[|\]$/g, "");
  if (protocol === "http:") return connect({ host, port: Number(port || 80), allowHalfOpen: true });
  if (protocol !== "https:")
    throw new Error(`Ambit speaks to HTTP proxies only, and the upstream one is ${protocol}//`);
  const servername = /[a-z]$/i.test(host) ? host : undefined;
  return process.getBuiltinModule("node:tls").connect({ host, port: Number(port || 443), servername });
}

export function tunnelThrough(upstream: URL, authority: string): Promise<Socket> {
  return new Promise((done, fail) => {
    const headers = ["Host", authority, ...upstreamLogin(upstream).flat()];
    httpRequest({ method: "CONNECT", path: authority, headers, createConnection: () => dialUpstream(upstream) })
      .on("connect", ({ statusCode }, socket, head) => {
        socket.unshift(head);
        if (statusCode === 200) return done(socket);
        socket.destroy();
        fail(new Error(`The upstream proxy answered ${statusCode}.`));
      })
      .on("error", fail)
      .end();
  });
}
