import { unlessThrown } from "../model/errors.ts";
import { parseEndpoint } from "../policy/endpoint.ts";

/** A repository on another machine that a login can open. Every field is safe as a word of a command. */
export type Remote = SshRemote | HttpRemote;

interface Place {
  /** The address as a person would write it, without a password. */
  readonly shown: string;
  /** The same for each spelling of the address. */
  readonly key: string;
  /** `host:port`, as `network` rules see it. */
  readonly endpoint: string;
}

export interface SshRemote extends Place {
  readonly kind: "ssh";
  /** `host` or `user@host`. */
  readonly destination: string;
  readonly port: string | undefined;
  readonly path: string;
}

export interface HttpRemote extends Place {
  readonly kind: "http";
  readonly url: URL;
}

const DESTINATION = /^(?:\w[\w.+-]*@)?(\w[\w.-]*|[\da-f]*:[\da-f:]+)$/i;
/** Servers differ in how they read quotes, so a path has nothing that needs them but a space. */
const PATH = /^(?!-)[\p{L}\p{N}_~/.@+=,: -]+$/u;

const bare = (path: string): string => path.replace(/(?:\.git)?\/*$/, "");

function endpointOf(target: string): string | undefined {
  const endpoint = unlessThrown(() => parseEndpoint(target));
  return endpoint && `${endpoint.host}:${endpoint.port}`;
}

/** From the parts that git hands to `ssh`. */
export function sshRemote(destination: string, port: string | undefined, path: string): SshRemote | undefined {
  const [, name] = DESTINATION.exec(destination) ?? [];
  if (!name || !PATH.test(path) || !/^\d{1,5}$/.test(port ?? "22")) return undefined;
  const host = name.includes(":") ? `[${name}]` : name;
  const endpoint = endpointOf(`ssh://${host}:${port ?? 22}`);
  if (!endpoint) return undefined;
  const authority = destination.slice(0, -name.length) + host;
  return {
    ...{ kind: "ssh", destination, port, path },
    shown: port ? `ssh://${authority}:${port}/${path.replace(/^\//, "")}` : `${authority}:${path}`,
    key: `${authority}:${port ?? ""}:${bare(path)}`,
    endpoint,
  };
}

export function httpRemote(address: string): HttpRemote | undefined {
  const url = /^https?:\/\/[^?#]+$/.test(address) ? URL.parse(address) : null;
  const endpoint = url && endpointOf(url.origin);
  // A server may decode these, and so find another repository than the one that was decided.
  if (!endpoint || /%(?:2f|5c|2e|25|[01])|;/i.test(url.pathname)) return undefined;
  url.password = "";
  return {
    ...{ kind: "http", url },
    shown: url.origin + url.pathname,
    key: bare(url.href),
    endpoint,
  };
}

/** Reads an address as git does. `undefined` for a folder, another transport, or a strange spelling. */
export function parseRemote(address: string): Remote | undefined {
  if (/^https?:\/\//.test(address)) return httpRemote(address);
  const [, destination, port, path = ""] = address.includes("://")
    ? (/^(?:git\+)?ssh:\/\/([^/]+?)(?::(\d+))?(\/.*)$/.exec(address) ?? [])
    : (/^((?:[^/:[]|\[[^\]]*\])+)():(?!:)(.+)$/.exec(address) ?? []);
  return destination
    ? sshRemote(destination.replace(/[[\]]/g, ""), port || undefined, path.replace(/^\/(?=~)/, ""))
    : undefined;
}
