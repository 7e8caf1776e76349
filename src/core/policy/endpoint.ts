import ipaddr from "ipaddr.js";
import { AmbitError } from "../model/errors.ts";
import { shorten } from "../model/text.ts";

export type Address = ipaddr.IPv4 | ipaddr.IPv6;

export interface Endpoint {
  /** In lower case and ASCII, without a final dot. An IPv6 address has its brackets. */
  readonly host: string;
  readonly port: number;
}

const DEFAULT_PORTS: Readonly<Record<string, number>> = {
  "http:": 80,
  "ws:": 80,
  "ftp:": 21,
  "ssh:": 22,
  "sftp:": 22,
  "scp:": 22,
  "git+ssh:": 22,
  "rsync:": 873,
  "git:": 9418,
};

/** Reads a URL, `host` or `host:port` as the URL standard does. A bare host means port 443. */
export function parseEndpoint(target: string): Endpoint {
  const text = /^[\da-f]*:[\da-f]*:[\da-f:.]*$/i.test(target) ? `[${target}]` : target;
  const asUrl = URL.parse(text);
  // `host:port` also parses as a URL, with the host for a scheme and no host of its own.
  const isBare = !asUrl?.host && !/^\s*(https?|wss?|ftp|file|data|blob):|:\/\//i.test(text);
  const url = isBare ? URL.parse(`https://${text}`) : asUrl;
  // Only the web's own schemes have their hosts made canonical.
  const host = url?.protocol.startsWith("http") ? url.hostname : URL.parse(`http://${url?.hostname ?? ""}`)?.hostname;
  if (!url || !host || url.protocol === "file:") {
    throw new AmbitError(`"${shorten(target, 200)}" names no host. Give a URL, a host, or host:port.`);
  }
  return {
    host: host.replace(/(?<=.)\.$/, ""),
    port: url.port ? Number(url.port) : (DEFAULT_PORTS[url.protocol] ?? 443),
  };
}

/** The address that a canonical host is, if it is one. An IPv4 address inside IPv6 counts as itself. */
export function addressOf(host: string): Address | undefined {
  if (/^(\d+\.){3}\d+$/.test(host)) return new ipaddr.IPv4(host.split(".").map(Number));
  return host.includes(":") ? ipaddr.process(host.replace(/^\[|\]$/g, "")) : undefined;
}

/** Connecting to the unspecified address reaches this machine too. */
export function isLoopback(host: string): boolean {
  const range = addressOf(host)?.range();
  return host === "localhost" || host.endsWith(".localhost") || range === "loopback" || range === "unspecified";
}

export function isPublic(host: string): boolean {
  const range = addressOf(host)?.range();
  return range ? range === "unicast" : !isLoopback(host);
}
