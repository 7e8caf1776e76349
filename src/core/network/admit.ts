import dns from "node:dns";
import { isIP } from "node:net";
import type { Call } from "../model/call.ts";
import type { Decision } from "../model/decision.ts";
import { UsageError } from "../model/errors.ts";
import type { AdmitOptions, Gate, Permit } from "../model/gate.ts";
import type { Traffic } from "../policy/request-rules.ts";

export interface AdmittedConnection {
  readonly permit: Permit;
  /** As it was decided, without brackets. */
  readonly host: string;
  readonly port: number;
  /** Connect to one of these, never to `host`: a second look-up may answer differently. */
  readonly addresses: readonly string[];
}

export interface ConnectionOptions extends AdmitOptions {
  /** The request to be sent. An approval is bound to it. */
  readonly input?: unknown;
  /** Without it, the connection is decided as one that may carry anything. */
  readonly traffic?: Traffic;
  readonly lookUp?: (host: string) => Promise<readonly string[]>;
  /** Addresses from a recent DNS look-up. With no new look-up to guard, one decision is enough. */
  readonly known?: readonly string[] | undefined;
}

export function lookUpHost(host: string): Promise<string[]> {
  return new Promise((resolve, reject) => {
    dns.lookup(host, { all: true }, (error, found) =>
      error ? reject(error) : resolve(found.map(({ address }) => address)),
    );
  });
}

/**
 * Admits a connection to `target`, a URL or `host:port`. A DNS look-up leaks the name to its name server, so the name
 * is decided, and if need be asked about, first. Rejects with `AmbitDenied`, or the look-up's error.
 */
export async function admitConnection(
  gate: Gate,
  target: string,
  { input, traffic, known, lookUp = lookUpHost, ...given }: ConnectionOptions = {},
): Promise<AdmittedConnection> {
  const method = traffic?.request?.method?.toUpperCase();
  const options = method ? { ...given, details: { ...given.details, method } } : given;
  const at = (addresses?: readonly string[]): Call => ({
    op: "network",
    target,
    input,
    effects: [{ op: "network", target, addresses, ...traffic }],
  });
  const byName = at();
  if (known) {
    const permit = await gate.admit(at(known), options);
    return { permit, ...decidedEndpoint(permit.decision), addresses: known };
  }

  const decision = gate.check(byName, options);
  const confirmed = decision.verdict === "allow" ? undefined : await gate.admit(byName, options);
  const { host, port } = decidedEndpoint(decision);
  if (isIP(host)) return { permit: confirmed ?? (await gate.admit(byName, options)), host, port, addresses: [host] };

  const addresses = await lookUp(host).catch(async (error: Error) => {
    (confirmed ?? (await gate.admit(byName, options))).recordOutcome({ error: error.message });
    throw error;
  });
  const byAddress = at(addresses);
  const granted = { ...options, grants: [...(options.grants ?? []), ...(confirmed?.grants ?? [])] };
  const isCovered = confirmed && gate.check(byAddress, granted).verdict === "allow";
  return { permit: isCovered ? confirmed : await gate.admit(byAddress, granted), host, port, addresses };
}

/** Taken from the decision, so that no second reading of the target can differ from the one that was judged. */
function decidedEndpoint({ effects }: Decision): { host: string; port: number } {
  const endpoint = effects[0]?.target ?? "";
  const [, host, port] = /^\[?(.+?)\]?:(\d+)$/.exec(endpoint) ?? [];
  if (!host) throw new UsageError(`"${endpoint}" names no port to connect to. Give a URL or host:port.`);
  return { host, port: Number(port) };
}
