import type { Readable, Writable } from "node:stream";
import { queueAsker } from "../../core/approvals/queue.ts";
import { openPipeline, type Pipeline } from "../../core/gate/pipeline.ts";
import { messageOf } from "../../core/model/errors.ts";
import { readLines } from "../../core/os/lines.ts";
import { type Environment, stateFolder } from "../../core/os/places.ts";
import { misspeltRules } from "../../core/policy/misspelt-rules.ts";
import { announceProxy } from "../known-servers/mcp-proxies.ts";
import { Catalogue } from "./catalogue.ts";
import { ClientLink } from "./client-link.ts";
import { Definitions } from "./definitions.ts";
import { Ending } from "./ending.ts";
import { type LocalCommand, localServer } from "./local-server.ts";
import { McpProxy } from "./proxy.ts";
import type { RemoteAddress } from "./remote-server.ts";
import { TASK_NOTICES } from "./tasks.ts";
import { Tickets } from "./tickets.ts";
import { type Server, Upstream } from "./upstream.ts";

export interface SessionOptions {
  readonly name: string;
  readonly server: LocalCommand | RemoteAddress;
  readonly policy: string | undefined;
  readonly agent: string;
  /** A name under which counts and approvals outlive the process. */
  readonly session?: string | undefined;
  readonly timeoutSeconds: number;
  readonly env: Environment;
  readonly input: Readable;
  readonly output: Writable;
  readonly stop: AbortSignal;
  warn(line: string): void;
}

/** For the answers that are due when the client closes its end, as a script does that pipes requests in. */
const DRAIN_MS = 5000;
/** For the request that lets a client be told why its server is gone. */
const LINGER_MS = 2000;

/** Stands between one client and one server until either ends. False if the server failed. */
export async function runSession(options: SessionOptions): Promise<boolean> {
  const { name, policy, agent, session, env, input, warn } = options;
  const state = stateFolder(env);
  const queue = queueAsker(state);
  const pipeline = await openPipeline({ policy, agent, session, env, confirm: queue, follows: true });
  const { project } = pipeline.policy;
  const ending = new Ending(options.stop);
  const client = new ClientLink(options.output);
  const definitions = new Definitions(state, project, name);
  const server = serverFor(options, pipeline, () => catalogue);
  const upstream: Upstream = new Upstream(server, client, {
    ...options,
    mask: () => pipeline.mask("checked"),
    onMessage(message) {
      if (message.method === "notifications/tools/list_changed") catalogue.expire();
      if (!TASK_NOTICES.includes(message.method ?? "")) client.send(message);
      else void upstream.tasks.shown(message).then((shown) => client.send(shown));
    },
    onFailure(sentence) {
      warn(sentence);
      ending.onceIdle(LINGER_MS);
    },
  });
  const warned = new Set<string>();
  const catalogue: Catalogue = new Catalogue(upstream.link, definitions, (tools) => {
    for (const warning of misspeltRules(pipeline.policy.rulesOf("tool"), tools, name)) {
      if (!warned.has(warning)) warn(warning);
      warned.add(warning);
    }
  });
  let withdraw: (() => void) | undefined;
  const proxy = new McpProxy({
    ...{ name, client, upstream, catalogue, definitions, queue, pipeline },
    tickets: new Tickets(),
    onRequest(request) {
      withdraw ??= announceProxy(state, { server: name, host: client.nameIn(request), project });
    },
    onIdle: () => ending.idle(),
  });

  try {
    await upstream.start(pipeline);
    readLines(input, (line) => proxy.receive(line))
      .catch((error) => warn(`The client ${messageOf(error)}.`))
      .then(() => ending.onceIdle(proxy.isIdle ? 0 : DRAIN_MS));
    await ending.reached;
    return upstream.link.failure === undefined;
  } finally {
    input.destroy();
    proxy.cancelAll();
    withdraw?.();
    await upstream.close();
    await pipeline.close();
  }
}

function serverFor(options: SessionOptions, pipeline: Pipeline, catalogue: () => Catalogue): Server {
  const { name, server, env, warn } = options;
  if ("argv" in server) return localServer(name, server, pipeline, warn);
  return {
    isConfined: false,
    isSupervised: false,
    async start({ listener }) {
      const { RemoteServer } = await import("./remote-server.ts");
      return new RemoteServer(server, env, listener, catalogue());
    },
  };
}
