import { createHmac, randomBytes } from "node:crypto";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { replaceFile } from "../state/json-file.ts";
import { AUDIT_KEY, AUDIT_LOG } from "../state/layout.ts";

/** A position in the hash chain: a record's sequence number and its MAC. */
export interface Link {
  readonly seq: number;
  readonly mac: string;
}

export const CHAIN_START: Link = { seq: 0, mac: "" };

/** 128 bits, in hexadecimal. */
const MAC_LENGTH = 32;
const ending = (mac: string): string => `,"mac":"${mac}"}`;
const ENDING_LENGTH = MAC_LENGTH + ending("").length;

/** Makes and checks lines. A line's MAC is HMAC-SHA-256 of the MAC before it and the line up to `,"mac"`. */
export class Chain {
  readonly #key: Buffer;

  constructor(stateFolder: string) {
    this.#key = readFileSync(join(stateFolder, AUDIT_KEY.path));
  }

  /** Makes the key if there is none. The caller holds the log's lock. */
  static forWriting(stateFolder: string): Chain {
    const path = join(stateFolder, AUDIT_KEY.path);
    if (!existsSync(path)) replaceFile(path, randomBytes(32).toString("hex"));
    return new Chain(stateFolder);
  }

  /** Builds the line that appends a record's JSON to the chain after `previous`. */
  extend(previous: Link, json: string): Link & { readonly line: Buffer } {
    const seq = previous.seq + 1;
    const body = `${json.slice(0, -1)},"version":${AUDIT_LOG.version},"seq":${seq}`;
    const mac = this.#macOf(previous, body);
    return { seq, mac, line: Buffer.from(`${body}${ending(mac)}\n`) };
  }

  /** The link of `line`, if it is the very line that was written after `previous`. */
  follow(previous: Link, line: Buffer): Link | undefined {
    const bodyLength = line.length - ENDING_LENGTH;
    if (bodyLength < 0) return undefined;
    const mac = this.#macOf(previous, line.subarray(0, bodyLength));
    return line.toString("latin1", bodyLength) === ending(mac) ? { seq: previous.seq + 1, mac } : undefined;
  }

  #macOf(previous: Link, body: string | Buffer): string {
    return createHmac("sha256", this.#key).update(previous.mac).update(body).digest("hex").slice(0, MAC_LENGTH);
  }
}

/** The number that a line claims to have. */
export function claimedSeq(line: Buffer): number | undefined {
  const claim = /"seq": ?(\d+), ?"mac"/.exec(line.toString("latin1", Math.max(0, line.length - 2 * ENDING_LENGTH)));
  return claim ? Number(claim[1]) : undefined;
}
