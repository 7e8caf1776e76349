// Runs in a session's network namespace and hands sockets of that namespace to its parent. It carries no data.
import { createSocket } from "node:dgram";
import { once } from "node:events";
import { connect, createServer, type Server, type Socket } from "node:net";
import type { SocketRequest } from "./socket-helper.ts";

function listen(port: number): Promise<Server> {
  return new Promise((done, fail) => {
    const server = createServer().on("error", fail);
    server.listen(port, "127.0.0.1", () => done(server));
  });
}

function dial(port: number, host: string): Promise<Socket> {
  return new Promise((done, fail) => {
    // Paused, or the greeting of a server that speaks first would be consumed here.
    const socket: Socket = connect(port, host, () => done(socket)).pause();
    socket.on("error", fail);
  });
}

process.on("message", async ({ id, task, port }: SocketRequest) => {
  try {
    if (task === "listen") {
      const server = await listen(port);
      process.send?.({ id }, server, undefined, () => server.close());
    } else if (task === "bind") {
      const socket = createSocket("udp4");
      await once(socket.bind(port, "127.0.0.1"), "listening");
      process.send?.({ id }, socket, undefined, () => socket.close());
    } else {
      process.send?.({ id }, await dial(port, "127.0.0.1").catch(() => dial(port, "::1")));
    }
  } catch {
    process.send?.({ id });
  }
});
process.on("disconnect", () => process.exit());
