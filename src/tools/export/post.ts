import type { SecureContextOptions } from "node:tls";
import { Agent, type Dispatcher, ProxyAgent, RetryAgent, request } from "undici";
import type { Environment } from "../../core/os/places.ts";
import { upstreamFor } from "../../core/os/proxy-variables.ts";

export interface Post {
  readonly headers: Readonly<Record<string, string>>;
  readonly body: string | Buffer;
  readonly signal: AbortSignal;
  readonly tls?: SecureContextOptions;
  /** How often to retry while the server is unreachable or asks to retry later. */
  readonly retries?: number;
}

/** Posts JSON through the user's proxy, with the URL's login if it has one. Rejects unless the answer is a success. */
export async function postJson(address: URL, post: Post, env: Environment): Promise<void> {
  const { body, signal, tls, retries } = post;
  const url = new URL(address);
  const headers: Record<string, string> = { "content-type": "application/json", ...post.headers };
  if (url.username || url.password) {
    const credentials = decodeURIComponent(`${url.username}:${url.password}`);
    headers.authorization ??= `Basic ${Buffer.from(credentials).toString("base64")}`;
    url.username = url.password = "";
  }
  const agent = agentFor(url, env, tls);
  const retrying = { maxRetries: retries, maxTimeout: 5000, statusCodes: [429, 502, 503, 504], throwOnError: false };
  const dispatcher = retries ? new RetryAgent(agent, { ...retrying, methods: ["POST"] }) : agent;
  try {
    const { statusCode } = await request(url, { method: "POST", headers, body, signal, dispatcher });
    if (statusCode >= 300) throw new Error(`${url.host} answered ${statusCode}`);
  } finally {
    await agent.destroy();
  }
}

function agentFor({ protocol, hostname, port }: URL, env: Environment, tls?: SecureContextOptions): Dispatcher {
  const isSecure = protocol === "https:";
  const proxy = upstreamFor(env, hostname, Number(port || (isSecure ? 443 : 80)), isSecure);
  return proxy
    ? new ProxyAgent({ uri: proxy.href, proxyTunnel: isSecure, requestTls: tls })
    : new Agent({ connect: tls });
}
