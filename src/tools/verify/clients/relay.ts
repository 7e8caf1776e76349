import { once } from "node:events";
import { connect, createServer, type NetConnectOpts, type Server } from "node:net";
import { join } from "node:path";
import { pipeline } from "node:stream";

type Endpoint = NetConnectOpts;

/** The two ends of one forwarded port. A socket file is the only way across network namespaces. */
export function endpointsOf(folder: string, port: number): { file: Endpoint; loopback: Endpoint } {
  return { file: { path: join(folder, `${port}.sock`) }, loopback: { host: "127.0.0.1", port } };
}

/** Passes every connection made to `from` on to `to`. */
export async function relay(from: Endpoint, to: Endpoint): Promise<Server> {
  const server = createServer({ allowHalfOpen: true }, (near) => {
    const far = connect({ ...to, allowHalfOpen: true });
    pipeline(near, far, near, () => far.destroy());
  });
  await once(server.listen(from), "listening");
  return server;
}
