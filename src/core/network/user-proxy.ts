import type { SecureContextOptions } from "node:tls";
import { Agent, type Dispatcher, ProxyAgent } from "undici";
import type { Environment } from "../os/places.ts";
import { upstreamFor } from "../os/proxy-variables.ts";

/** For Ambit's own requests to an address that a person gave: through the user's proxy, unless the host is exempt. */
export function dispatcherFor(url: URL, env: Environment, tls?: SecureContextOptions): Dispatcher {
  const isSecure = url.protocol === "https:";
  const proxy = upstreamFor(env, url.hostname, Number(url.port || (isSecure ? 443 : 80)), isSecure);
  return proxy
    ? new ProxyAgent({ uri: proxy.href, proxyTunnel: isSecure, requestTls: tls })
    : new Agent({ connect: tls });
}
