import { once } from "node:events";
import { type AddressInfo, createServer } from "node:net";
import { loadPolicy } from "../../../core/config/policy-loader.ts";
import { openPipeline } from "../../../core/gate/pipeline.ts";
import type { Environment } from "../../../core/os/places.ts";
import { PROXY_VARIABLES } from "../../../core/sandbox/environment.ts";
import { Egress } from "../../../core/sandbox/net/egress.ts";
import { EgressProxy } from "../../../core/sandbox/net/proxy.ts";
import { localPort } from "../../../doors/launch/agent-options.ts";

/** A sandboxed agent's route to its model. */
export interface Gateway {
  /** The ports of this machine's loopback that the agent must reach: the proxy's, and those of local models. */
  readonly ports: readonly number[];
  readonly env: Environment;
  /** What the agent asked the proxy for and was refused. */
  readonly refused: ReadonlySet<string>;
  close(): Promise<void>;
}

const LOOPBACK = "localhost,127.0.0.1";

/** Starts Ambit's own proxy under a policy that grants `hosts` alone. Its records go to `folder`. */
export async function openGateway(hosts: readonly string[], folder: string, userEnv: Environment): Promise<Gateway> {
  const localPorts = hosts.flatMap(localPort);
  const places = { cwd: folder, env: { ...userEnv, AMBIT_HOME: `${folder}/state` } };
  const policy = await loadPolicy({
    ...places,
    policy: { version: 1, allow: { network: [...hosts] } },
    layersAbove: [],
  });
  const refused = new Set<string>();
  const pipeline = await openPipeline({
    ...places,
    policy,
    agent: "verify",
    onDenied: ({ target }) => void refused.add(URL.parse(target)?.host || target),
  });
  const proxy = new EgressProxy();
  const { login, release } = proxy.register(new Egress(pipeline, userEnv, {}));
  const server = createServer({ allowHalfOpen: true }, (socket) => proxy.accept(socket));
  await once(server.listen(0, "127.0.0.1"), "listening");
  const { port } = server.address() as AddressInfo;
  const proxies = Object.fromEntries(PROXY_VARIABLES.map((name) => [name, `http://${login}@127.0.0.1:${port}`]));
  return {
    ports: [...new Set([port, ...localPorts])],
    env: { ...proxies, no_proxy: LOOPBACK, NO_PROXY: LOOPBACK, NODE_USE_ENV_PROXY: "1" },
    refused,
    async close() {
      release();
      server.close();
      await pipeline.close();
    },
  };
}
