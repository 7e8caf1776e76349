import type { Environment } from "./places.ts";

const NAMES = ["http_proxy", "https_proxy", "no_proxy"].flatMap((name) => [name, name.toUpperCase()]);
const LOOPBACK = /^(localhost|127(\.\d+){3}|0\.0\.0\.0|\[?::1\]?)$/;

export function isLoopbackName(host: string): boolean {
  return LOOPBACK.test(host);
}

/** The variables that `upstreamFor` reads, to be handed to another process. */
export function proxyVariables(env: Environment): Environment {
  return Object.fromEntries(NAMES.map((name) => [name, env[name]]));
}

/** The proxy that the user's own programs would go through to reach a host. */
export function upstreamFor(env: Environment, host: string, port: number, isTunnel: boolean): URL | undefined {
  const named = isTunnel ? env.https_proxy || env.HTTPS_PROXY : env.http_proxy || env.HTTP_PROXY;
  if (!named || isLoopbackName(host)) return undefined;
  const exempt = (env.no_proxy || env.NO_PROXY || "").toLowerCase().split(/[\s,]+/);
  const isExempt = exempt.some((entry) => {
    const name = entry.replace(/^\*?\./, "");
    return entry === "*" || [host, `${host}:${port}`].some((own) => own === name || (name && own.endsWith(`.${name}`)));
  });
  return isExempt ? undefined : new URL(named.includes("://") ? named : `http://${named}`);
}
