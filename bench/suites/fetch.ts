import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { createGuard } from "../../dist/index.js";
import { makeWorld } from "../../test/support/world.ts";
import { type Row, race } from "../measure.ts";

const LARGE = Buffer.alloc(20 << 20, "x");
const REQUESTS = [
  { name: "1 KB by address", host: "127.0.0.1", path: "/1024", batch: 50 },
  { name: "1 KB by name", host: "localhost", path: "/1024", batch: 50 },
  { name: "1 KB after a redirect", host: "localhost", path: "/moved", batch: 50 },
  { name: "20 MB down", host: "localhost", path: `/${LARGE.length}`, batch: 1 },
  { name: "20 MB up", host: "localhost", path: "/0", batch: 1, init: { method: "POST", body: LARGE } },
];

/** On loopback no network time hides the guard's own, so these are the worst ratios that a user can meet. */
export default async function* fetching(): AsyncGenerator<Row> {
  const server = createServer((request, response) => {
    request.resume().once("end", () => {
      if (request.url === "/moved") response.writeHead(302, { location: "/1024" }).end();
      else response.end(LARGE.subarray(0, Number(request.url?.slice(1))));
    });
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const { port } = server.address() as AddressInfo;
  const world = makeWorld({ policy: { version: 1, allow: { network: [`localhost:${port}`] } } });
  const guard = await createGuard({ policy: world.policy, cwd: world.project, env: world.env });
  try {
    for (const { name, host, path, batch, init } of REQUESTS) {
      const url = `http://${host}:${port}${path}`;
      const contenders = [guard.fetch, fetch].map((each) => async () => (await each(url, init)).arrayBuffer());
      const [ours = 0, theirs = 0] = await race(contenders, { batch, rounds: 20, warmUp: 10 });
      yield { work: `guard.fetch, ${name}`, beside: "fetch", ours, theirs, target: 1 / 1.5 };
    }
  } finally {
    server.close().closeAllConnections();
    await guard.close();
    await world.remove();
  }
}
