import type { Permit } from "../../model/gate.ts";
import { isLoopbackName } from "../../os/proxy-variables.ts";
import { parseHostPattern } from "../../policy/network-rules.ts";
import type { Policy } from "../../policy/policy.ts";
import { isListening, listeningPorts } from "./listeners.ts";

const WEB_PORTS = [80, 443];

/** The ports of the host's loopback that have a listener, and that a rule or the call names. */
export async function namedHostPorts(policy: Policy, { grants, decision }: Permit): Promise<number[]> {
  const named = [...grants, ...decision.effects].flatMap(({ op, target }) => (op === "network" ? target : []));
  const ports = [...named, ...policy.grants("network").flatMap((rule) => rule.patterns)]
    .filter((text) => /localhost|^[\d[:*]/i.test(text))
    .flatMap((text) => parseHostPattern(text) ?? [])
    .filter(({ key, port }) => isLoopbackName(key.replace(/\/\d+$/, "")) || (key === "*" && port !== undefined))
    .flatMap(({ port }): (number | "*")[] => (port === undefined ? WEB_PORTS : [port]));
  if (ports.includes("*")) return [...listeningPorts()];
  const held: number[] = [];
  for (const port of new Set(ports as number[])) if (await isListening(port)) held.push(port);
  return held;
}
