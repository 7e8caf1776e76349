import type { Operation } from "../../../core/model/operation.ts";

/** A line that a project seems to need in its policy. All of it comes from the repository, so none of it is trusted. */
export interface Need {
  readonly section: "allow" | "exempt";
  readonly op: Operation;
  readonly text: string;
  /** Where it was found, for a comment. */
  readonly why: string;
}

const DEFAULT_PORTS: Readonly<Record<string, number>> = {
  ssh: 22,
  git: 9418,
  postgres: 5432,
  postgresql: 5432,
  mysql: 3306,
  mariadb: 3306,
  redis: 6379,
  rediss: 6379,
  mongodb: 27017,
  amqp: 5672,
  nats: 4222,
};

/** The host of a URL or of git's `user@host:path`, as a rule names it. A login in the URL is left behind. */
export function hostIn(address: string): string | undefined {
  const scp = address.includes("://") ? undefined : /^(?:[^@/]+@)?([^:/]+):/.exec(address)?.[1];
  const [, schemes = "", authority] =
    /^([\w+:.-]+):\/\/(?:[^/]*@)?([^/?#]*)/.exec(scp ? `ssh://${scp}` : address) ?? [];
  const [, name = "", port] = /^(.*?)(?::(\d+))?$/s.exec(authority ?? "") ?? [];
  const host = URL.parse(`http://${name}`)?.hostname;
  // A wildcard or a variable is no host, and nothing that a project needs is link-local.
  if (!host || !/^([\w-]+(\.[\w-]+)*|\[::1\])$/.test(host) || host.startsWith("169.254.")) return undefined;
  const known = schemes
    .toLowerCase()
    .split(/[+:]/)
    .findLast((scheme) => /^https?$/.test(scheme) || Object.hasOwn(DEFAULT_PORTS, scheme));
  const number = Number(port ?? DEFAULT_PORTS[known ?? ""] ?? 443);
  return number === 443 || number === 80 ? host : `${host}:${number}`;
}

export function hostNeed(address: unknown, why: string): Need[] {
  const text = typeof address === "string" ? hostIn(address) : undefined;
  return text ? [{ section: "allow", op: "network", text, why }] : [];
}
