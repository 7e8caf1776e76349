import ipaddr from "ipaddr.js";
import type { Verdict } from "../model/decision.ts";
import { fileUnder } from "../model/lists.ts";
import { type Address, addressOf, type Endpoint, isLoopback, isPublic } from "./endpoint.ts";
import { REGISTRIES } from "./placeholders.ts";
import { requestMarks, rulingOnTraffic, type Traffic } from "./request-rules.ts";
import { givesRights, type Mark, marksOf, type Rule, type Ruling } from "./rule.ts";

interface HostPattern {
  /** A canonical host, `*.` and a domain, `*`, or for a range its text. */
  readonly key: string;
  readonly range?: [Address, number];
  /** Undefined on a bare host. */
  readonly port?: number | "*";
}

const HOST_PATTERN = /^(\*\.)?(\*|\[[\da-f:.]+\]|[^\s/:*@?#\\]+)(\/\d+)?(?::(\d+|\*))?$/i;

/** Reads the text of a `network` rule; undefined if it is none. */
export function parseHostPattern(text: string): HostPattern | undefined {
  const bracketed = /^[\da-f]*:[\da-f]*:/i.test(text) ? text.replace(/^[^/]+/, "[$&]") : text;
  const [, below = "", name, bits, portText] = HOST_PATTERN.exec(bracketed) ?? [];
  const host = name === "*" ? name : URL.parse(`http://${name ?? ""}`)?.hostname.replace(/\.$/, "");
  const port = portText === undefined || portText === "*" ? portText : Number(portText);
  if (!host || Number(port) > 65535) return undefined;

  const address = addressOf(host);
  if (below && (address || name === "*")) return undefined;
  if (bits === undefined) return { key: below + (address?.toString() ?? host), port };
  const key = `${address}${bits}`;
  return ipaddr.isValidCIDR(key) ? { key, range: ipaddr.parseCIDR(key), port } : undefined;
}

/** Whether the text of a grant names this very host and port. Unlike in a rule, `localhost` is only that name. */
export function namesEndpoint(text: string, { host, port }: Endpoint): boolean {
  const pattern = parseHostPattern(text);
  if (!pattern || !(pattern.port === undefined ? isWebPort(port) : [port, "*"].includes(pattern.port))) return false;
  const { key, range } = pattern;
  const address = addressOf(host);
  if (range) return address !== undefined && rangeKey(address, range[1]) === rangeKey(...range);
  return key.startsWith("*.") ? !address && host.endsWith(key.slice(1)) : key === (address?.toString() ?? host);
}

function isWebPort(port: number): boolean {
  return port === 80 || port === 443;
}

/** The same for all addresses that share their first `bits` bits. */
function rangeKey(address: Address, bits: number): string {
  const binary = address.toByteArray().map((byte) => byte.toString(2).padStart(8, "0"));
  return `${address.kind()}/${binary.join("").slice(0, bits)}`;
}

type HostMark = Mark & Pick<HostPattern, "port">;

/** A ban on a bare host holds on every port. */
function isOnPort(mark: HostMark, port: number, isBareEnough: boolean): boolean {
  return mark.port === undefined ? isBareEnough || !givesRights(mark) : mark.port === "*" || mark.port === port;
}

export class NetworkRules {
  readonly #byHost = new Map<string, HostMark[]>();
  readonly #rangeBits = new Set<number>();

  constructor(rules: readonly Rule[]) {
    for (const [text, mark] of marksOf(rules)) {
      const pattern = parseHostPattern(text);
      if (!pattern) continue;
      const { key, range, port } = pattern;
      fileUnder(this.#byHost, range ? rangeKey(...range) : key, { ...mark, port });
      if (range) this.#rangeBits.add(range[1]);
    }
  }

  judge({ host, port }: Endpoint, otherwise: Verdict, traffic: Traffic): Ruling {
    return rulingOnTraffic(this.#on(host, port, isWebPort(port)), otherwise, traffic);
  }

  /** A name's owner can point it anywhere, so a grant of a name does not cover loopback or private addresses. */
  judgeAddress(endpoint: Endpoint, address: string, otherwise: Verdict, traffic: Traffic): Ruling {
    // The user chose their registries, and a registry mirror often has a private address.
    const isVouchedFor = isPublic(address) || this.judge(endpoint, otherwise, traffic).rule?.match === REGISTRIES;
    const marks = this.#on(address, endpoint.port, true);
    const note = `${endpoint.host} resolves to this address, which is decided too.`;
    return { ...rulingOnTraffic(marks, isVouchedFor ? "allow" : otherwise, traffic), note };
  }

  /** Whether a rule with `methods` or `paths` is on the endpoint, or on one of its addresses. */
  boundsRequests({ host, port }: Endpoint, addresses: readonly string[]): boolean {
    const marks = [this.#on(host, port, isWebPort(port)), ...addresses.map((each) => this.#on(each, port, true))];
    return marks.some((each) => requestMarks(each).length > 0);
  }

  #on(host: string, port: number, isBareEnough: boolean): HostMark[] {
    return this.#naming(host).filter((mark) => isOnPort(mark, port, isBareEnough));
  }

  /** The marks that name a host on some port, the most general first. */
  #naming(host: string): HostMark[] {
    const address = addressOf(host);
    const keys = [address?.toString() ?? host];
    for (let dot = address ? -1 : host.indexOf("."); dot !== -1; dot = host.indexOf(".", dot + 1)) {
      keys.unshift(`*${host.slice(dot)}`);
    }
    if (isLoopback(host)) keys.unshift("localhost");
    if (address) keys.unshift(...new Set([...this.#rangeBits].map((bits) => rangeKey(address, bits))));
    const marks = (this.#byHost.get("*") ?? []).filter((mark) => isPublic(host) || !givesRights(mark));
    for (const key of keys) marks.push(...(this.#byHost.get(key) ?? []));
    return marks;
  }
}
