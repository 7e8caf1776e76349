import { once } from "node:events";
import { type AddressInfo, createServer } from "node:net";
import { loadPolicy } from "../../../core/config/policy-loader.ts";
import { openPipeline } from "../../../core/gate/pipeline.ts";
import { UsageError } from "../../../core/model/errors.ts";
import type { Environment } from "../../../core/os/places.ts";
import { isLoopbackName } from "../../../core/os/proxy-variables.ts";
import { parseHostPattern } from "../../../core/policy/network-rules.ts";
import { PROXY_VARIABLES } from "../../../core/sandbox/environment.ts";
import { Egress } from "../../../core/sandbox/net/egress.ts";
import { EgressProxy } from "../../../core/sandbox/net/proxy.ts";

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

/** The port, if `host` is a server on this machine. Those are reached directly, as programs use no proxy for them. */
function localPort(host: string): number[] {
  const pattern = parseHostPattern(host);
  if (!pattern)
    throw new UsageError(`--reach cannot be "${host}". Give a host, such as api.example.com, or host:port.`);
  if (!isLoopbackName(pattern.key)) return [];
  if (typeof pattern.port === "number") return [pattern.port];
  throw new UsageError(`--reach ${host} would open every server on this machine. Name a port, as in localhost:11434.`);
}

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
