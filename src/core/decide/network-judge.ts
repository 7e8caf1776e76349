import { isStricter } from "../model/decision.ts";
import type { NetworkEffect } from "../model/effect.ts";
import { type Endpoint, isLoopback, parseEndpoint } from "../policy/endpoint.ts";
import { namesEndpoint } from "../policy/network-rules.ts";
import type { Policy } from "../policy/policy.ts";
import { requestText } from "../policy/request-readings.ts";
import type { Ruling } from "../policy/rule.ts";
import type { Finding } from "./finding.ts";

/** `sandbox` is given where the connection is made inside one. */
export function judgeNetwork(
  cause: NetworkEffect,
  policy: Policy,
  sandbox: { isOwnServer(endpoint: string): boolean } | undefined,
): Finding[] {
  const endpoint = parseEndpoint(cause.target);
  const { host, port } = endpoint;
  const { request = {} } = cause;
  const isWhole = request.method !== undefined && request.path !== undefined;
  const traffic = { request, proxied: !isWhole && (sandbox !== undefined || cause.proxied === true) };
  const finding = (target: string, ruling: Ruling, basis?: string): Finding => {
    const found: Finding = { op: "network", target, ruling, cause, basis };
    if (!ruling.isOnRequest || ruling.verdict === "allow") return found;
    // The proxy will ask about the very request, so a question now would be a second one.
    if (traffic.proxied && ruling.verdict === "ask") return { ...found, ruling: { verdict: "allow" }, basis: "proxy" };
    return { ...found, request: requestText(request) };
  };

  const target = `${host}:${port}`;
  const ruling = policy.network(endpoint, traffic);
  // The session's own server needs no grant, but `deny` and `ask` rules still apply.
  if (ruling.verdict !== "allow" && sandbox?.isOwnServer(target))
    return [finding(target, policy.assuming("allow").network(endpoint, traffic), "confined")];
  // An address is a separate finding, so that approving a name does not approve the address that it resolves to.
  const byAddress = (cause.addresses ?? []).flatMap((address): Finding[] => {
    const own = policy.address(endpoint, address, traffic);
    const isAskedByName = !own.isOnRequest || ruling.isOnRequest;
    if (own.verdict === "ask" && isAskedByName && isLoopback(host) && isLoopback(address)) return [];
    return isStricter(own.verdict, "allow") ? [finding(`${parseEndpoint(address).host}:${port}`, own)] : [];
  });
  return [finding(target, withSecretsNote(ruling, endpoint, policy)), ...byAddress];
}

function withSecretsNote(ruling: Ruling, endpoint: Endpoint, { settings }: Policy): Ruling {
  if (ruling.rule || ruling.note) return ruling;
  const [name] =
    Object.entries(settings.secrets).find(
      ([, use]) => use !== "plain" && use.hosts.some((host) => namesEndpoint(host, endpoint)),
    ) ?? [];
  const note = `secrets.${name} names this host, but grants no connection: it needs a rule under allow.network too.`;
  return name ? { ...ruling, note } : ruling;
}
