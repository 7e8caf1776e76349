import { once } from "node:events";
import { createServer } from "node:http";
import { createServer as createTlsServer } from "node:https";
import { buffer } from "node:stream/consumers";
import { gunzipSync } from "node:zlib";
import { onTestFinished, vi } from "vitest";

/** Waits for what another process does, however busy the machine is. */
export const eventually = (check) => vi.waitFor(check, { timeout: 30_000, interval: 25 });

/** An HTTP endpoint on loopback that keeps what it is sent. Set `status` to fail, or to 0 never to answer. */
export async function testReceiver(tls = undefined) {
  const receiver = {
    status: 200,
    requests: [],
    accepted: () => receiver.requests.filter(({ status }) => status === 200),
  };
  const server = tls ? createTlsServer(tls) : createServer();
  server.on("request", async (request, response) => {
    const sent = await buffer(request);
    const body = String(request.headers["content-encoding"] === "gzip" ? gunzipSync(sent) : sent);
    const { status } = receiver;
    receiver.requests.push({ path: request.url, headers: request.headers, body, json: JSON.parse(body), status });
    if (status !== 0) response.writeHead(status).end("{}");
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => {
    server.close().closeAllConnections();
  });
  return Object.assign(receiver, { url: `${tls ? "https" : "http"}://127.0.0.1:${server.address().port}` });
}
