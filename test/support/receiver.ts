import { once } from "node:events";
import { createServer } from "node:http";
import { createServer as createTlsServer } from "node:https";
import { connect } from "node:net";
import { pipeline } from "node:stream";
import { buffer } from "node:stream/consumers";
import { gunzipSync } from "node:zlib";
import { onTestFinished, vi } from "vitest";

/** Waits for what another process does, however busy the machine is. */
export const eventually = (check) => vi.waitFor(check, { timeout: 30_000, interval: 25 });

/**
 * An HTTP endpoint on loopback that keeps what it is sent. Set `status` to fail, to 0 never to answer, or to a function
 * of the body. `headers` go with each answer.
 */
export async function startReceiver(tls = undefined) {
  const receiver = {
    status: 200,
    requests: [],
    accepted: () => receiver.requests.filter(({ status }) => status === 200),
  };
  const server = tls ? createTlsServer(tls) : createServer();
  server.on("request", async (request, response) => {
    const sent = await buffer(request);
    const body = String(request.headers["content-encoding"] === "gzip" ? gunzipSync(sent) : sent);
    const status = typeof receiver.status === "function" ? receiver.status(body) : receiver.status;
    receiver.requests.push({ path: request.url, headers: request.headers, body, json: JSON.parse(body), status });
    if (status !== 0) response.writeHead(status, receiver.headers).end("{}");
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const url = `${tls ? "https" : "http"}://127.0.0.1:${server.address().port}`;
  return Object.assign(receiver, { url, close: () => server.close().closeAllConnections() });
}

/** A receiver that is closed when the running test ends. */
export async function testReceiver(tls = undefined) {
  const receiver = await startReceiver(tls);
  onTestFinished(receiver.close);
  return receiver;
}

/** A proxy that notes each tunnel, and leads it to that port of loopback. `[::ffff:7f00:1]` is not exempt from it. */
export async function testProxy() {
  const tunnels = [];
  const server = createServer().on("connect", ({ url }, socket) => {
    tunnels.push(url);
    socket.write("HTTP/1.1 200 OK\r\n\r\n");
    pipeline(socket, connect(Number(url.split(":").at(-1)), "127.0.0.1"), socket, () => {});
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close());
  return { tunnels, url: `http://127.0.0.1:${server.address().port}` };
}
