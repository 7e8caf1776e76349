import ipaddr from "ipaddr.js";
import { type Address, addressOf, type Endpoint } from "../../../core/policy/endpoint.ts";
import { parseHostPattern } from "../../../core/policy/network-rules.ts";
import { marksOf, type Rule } from "../../../core/policy/rule.ts";

/** A public and a private host of each form. They are only ever decided. */
const ALWAYS = ["localhost", "127.0.0.1", "127.0.0.2", "[::1]", "0.0.0.0", "10.0.0.1", "1.1.1.1", "[2600::1]"];

/** Sample hosts and ports: at least one for each way that the rules can combine. */
export function hostSamples(rules: readonly Rule[]): Endpoint[] {
  const patterns = [...marksOf(rules)].flatMap(([text]) => parseHostPattern(text) ?? []);
  const keys = new Set(patterns.map(({ key }) => key));
  const unnamedIn = (domain: string): string => {
    let host = `example.${domain}`;
    for (let number = 2; keys.has(host); number++) host = `example${number}.${domain}`;
    return host;
  };
  const named = patterns.flatMap(({ key, range }) => {
    const address = range ? undefined : addressOf(key);
    if (range) return [...edgesOf(range), ...specialRanges(range[0]).flatMap(edgesOf)];
    if (address) return edgesOf([address, address.toByteArray().length * 8]);
    return key === "*" ? [] : key.startsWith("*.") ? unnamedIn(key.slice(2)) : key;
  });

  const ports = new Set([443, 80, ...patterns.flatMap(({ port }) => (typeof port === "number" ? port : []))]);
  let other = 8080;
  while (ports.has(other)) other++;
  const hosts = new Set([unnamedIn("org"), ...named, ...ALWAYS, unnamedIn("localhost")]);
  return [...ports, other].flatMap((port) => [...hosts].map((host) => ({ host, port })));
}

/** Where addresses turn from public to private, and back. */
function specialRanges(address: Address): [Address, number][] {
  const { SpecialRanges } = address as unknown as { SpecialRanges: Record<string, unknown[]> };
  return Object.values(SpecialRanges).flatMap((each) => (Array.isArray(each[0]) ? each : [each])) as [
    Address,
    number,
  ][];
}

/** The first address of a range, and the first after it. */
function edgesOf([address, bits]: [Address, number]): string[] {
  const bytes = address.toByteArray();
  const size = 1n << BigInt(bytes.length * 8 - bits);
  const first = (BigInt(`0x${Buffer.from(bytes).toString("hex")}`) / size) * size;
  return [first, first + size].map((number) => {
    const digits = number.toString(16).padStart(bytes.length * 2, "0");
    const text = ipaddr.fromByteArray([...Buffer.from(digits.slice(-bytes.length * 2), "hex")]).toString();
    return text.includes(":") ? `[${text}]` : text;
  });
}
