import { hostname } from "node:os";

/** Programs reach the proxy here without a login, since the supervisor knows whose connection it is. */
export const PROXY_STAND_IN = { host: "198.18.0.1", port: 3128 } as const;

/** The rest of 198.18.0.0/15, which is set aside for benchmarks. */
const [FIRST, COUNT] = [0xc6120002, 2 ** 17 - 3];
const [HEADER, TYPE_A, TYPE_PTR, TYPE_AAAA, TYPE_HTTPS] = [12, 1, 12, 28, 65];
const [NO_ERROR, NO_SUCH_NAME, REFUSED] = [0, 3, 5];
/** A pointer to the question's name, type A, class IN, a minute to live, and the length of an address. */
const RECORD = Buffer.from("c00c000100010000003c0004", "hex");

export interface DnsAnswer {
  readonly reply: Buffer;
  /** Set where the program did not get what a real name server would have said. */
  readonly name?: string;
}

/**
 * A session's name server. A real look-up would leak the name before its port is known and it can be decided. So each
 * name gets a stand-in address, which tells the name again when a program connects to it.
 */
export class StandInAddresses {
  readonly #byName = new Map<string, Buffer>();
  readonly #names = new Map<string, string>();

  nameAt(address: string): string | undefined {
    return this.#names.get(address);
  }

  /** `undefined` for what is no query. */
  answer(query: Buffer): DnsAnswer | undefined {
    const labels: string[] = [];
    let at = HEADER;
    for (let length = query[at]; length; length = query[at]) {
      labels.push(query.toString("latin1", at + 1, at + 1 + length));
      at += length + 1;
    }
    if (at + 5 > query.length) return undefined;
    const [name, type] = [labels.join(".").toLowerCase(), query.readUInt16BE(at + 1)];
    const reply = (code: number, address?: Buffer): Buffer =>
      Buffer.concat([
        query.subarray(0, 2),
        Buffer.of(0x81, 0x80 | code, 0, 1, 0, address ? 1 : 0, 0, 0, 0, 0),
        query.subarray(HEADER, at + 5),
        ...(address ? [RECORD, address] : []),
      ]);
    if (type === TYPE_PTR || !/^[\w.-]{1,253}$/.test(name) || name.endsWith(".invalid"))
      return { reply: reply(NO_SUCH_NAME) };
    if (type === TYPE_AAAA || type === TYPE_HTTPS) return { reply: reply(NO_ERROR) };
    if (type === TYPE_A && (name === hostname().toLowerCase() || /(^|\.)localhost$/.test(name)))
      return { reply: reply(NO_ERROR, Buffer.of(127, 0, 0, 1)) };
    const address = type === TYPE_A ? this.#addressOf(name) : undefined;
    return { reply: reply(address ? NO_ERROR : REFUSED, address), name };
  }

  #addressOf(name: string): Buffer | undefined {
    if (!this.#byName.has(name) && this.#byName.size < COUNT) {
      const address = Buffer.alloc(4);
      address.writeUInt32BE(FIRST + this.#byName.size);
      this.#byName.set(name, address);
      this.#names.set(address.join("."), name);
    }
    return this.#byName.get(name);
  }
}
