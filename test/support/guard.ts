import { once } from "node:events";
import { createServer } from "node:http";
import { onTestFinished } from "vitest";
import { createGuard } from "../../src/doors/library/guard.ts";
import { readRecords } from "./records.ts";

/** A guard on the world's policy, closed when the running test ends. */
export async function guardIn(world, options = {}) {
  const guard = await createGuard({ policy: world.policy, cwd: world.project, env: world.env, ...options });
  onTestFinished(() => guard.close());
  return guard;
}

/** The world's audit trail, without the records that only add an outcome. */
export async function recordsIn(world) {
  const records = [];
  for await (const record of readRecords(world.state)) if (!record.details.outcome) records.push(record);
  return records;
}

/** An HTTP server on loopback that notes what it is sent. `/to?URL` redirects; all else answers "hello". */
export async function testListener(address = "127.0.0.1", port = 0) {
  const requests = [];
  const server = createServer(async (request, response) => {
    const body = Buffer.concat(await request.toArray()).toString();
    requests.push({ method: request.method, url: request.url, headers: request.headers, body });
    if (request.url.startsWith("/to?")) response.writeHead(307, { location: request.url.slice(4) });
    if (request.url !== "/never") response.end("hello");
  });
  await once(server.listen(port, address), "listening");
  const host = `${address}:${server.address().port}`;
  const listener = { requests, connections: 0, port: server.address().port, host, url: `http://${host}` };
  server.on("connection", () => listener.connections++);
  onTestFinished(() => void server.close().closeAllConnections());
  return listener;
}
