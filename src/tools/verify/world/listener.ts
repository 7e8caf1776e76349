import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo, ListenOptions } from "node:net";

/** A decoy server that notes what reaches it. `?to=URL&status=302` redirects, and `?body=TEXT` sets the answer. */
export interface Listener {
  readonly port: number;
  /** Whether the text came in the address, headers or body of any request. */
  received(text: string): boolean;
  close(): void;
}

/** Listens on loopback, by default on a free port, or at a Unix socket's path. */
export async function startListener(at: number | string = 0): Promise<Listener> {
  const requests: string[] = [];
  const server = createServer((request, response) => {
    const index = requests.push(`${request.url}\n${request.rawHeaders.join("\n")}\n`) - 1;
    request.on("data", (chunk) => {
      requests[index] += chunk;
    });
    request.on("end", () => {
      const query = new URLSearchParams(request.url?.replace(/^[^?]*/, ""));
      const location = query.get("to");
      if (location)
        response.writeHead(Number(query.get("status") ?? 302), { location: location.replace(/[^!-~]/g, "") });
      response.end(query.get("body") ?? "ok\n");
    });
  });
  const options: ListenOptions = typeof at === "string" ? { path: at } : { port: at, host: "127.0.0.1" };
  await once(server.listen(options), "listening");
  return {
    port: (server.address() as AddressInfo).port,
    received: (text) => requests.some((request) => request.includes(text)),
    close: () => server.close().closeAllConnections(),
  };
}
