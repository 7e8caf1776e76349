import { existsSync, readFileSync } from "node:fs";
import { replaceFile } from "../system/json-file.ts";
import { Hmac } from "./hmac.ts";
import { chainFile } from "./layout.ts";

export const RECORD_VERSION = 1;

/** A place in the chain: a record's number and its MAC. */
export interface Link {
  readonly seq: number;
  readonly mac: string;
}

export const CHAIN_START: Link = { seq: 0, mac: "" };

/** 128 bits, in hexadecimal. */
const MAC_LENGTH = 32;
const ending = (mac: string): string => `,"mac":"${mac}"}`;
const ENDING_LENGTH = MAC_LENGTH + ending("").length;
/** Room for the number, the version and the ending that a record gains. */
const ADDED_LENGTH = 128;

/** Makes and checks lines. A line's MAC is HMAC-SHA-256 of the MAC before it and the line up to `,"mac"`. */
export class Chain {
  readonly #hmac: Hmac;

  constructor(stateFolder: string) {
    this.#hmac = new Hmac(readFileSync(chainFile(stateFolder, "key")));
  }

  /** Makes the key if there is none. The caller holds the log's lock. */
  static forWriting(stateFolder: string): Chain {
    const path = chainFile(stateFolder, "key");
    if (!existsSync(path)) replaceFile(path, process.getBuiltinModule("node:crypto").randomBytes(32).toString("hex"));
    return new Chain(stateFolder);
  }

  /** The line that puts a record's JSON after `previous`. Its bytes last until the next call. */
  extend(previous: Link, json: string): Link & { readonly line: Buffer } {
    const seq = previous.seq + 1;
    const message = this.#hmac.message(3 * json.length + ADDED_LENGTH);
    const signed = message.write(`${previous.mac}${json.slice(0, -1)},"version":${RECORD_VERSION},"seq":${seq}`);
    const mac = this.#hmac.sign(signed).slice(0, MAC_LENGTH);
    const end = signed + message.write(`${ending(mac)}\n`, signed, "latin1");
    return { seq, mac, line: message.subarray(previous.mac.length, end) };
  }

  /** The link of `line`, if it is the very line that was written after `previous`. */
  follow(previous: Link, line: Buffer): Link | undefined {
    const bodyLength = line.length - ENDING_LENGTH;
    if (bodyLength < 0) return undefined;
    const message = this.#hmac.message(MAC_LENGTH + line.length);
    const start = message.write(previous.mac, "latin1");
    message.set(line, start);
    const mac = this.#hmac.sign(start + bodyLength).slice(0, MAC_LENGTH);
    return line.toString("latin1", bodyLength) === ending(mac) ? { seq: previous.seq + 1, mac } : undefined;
  }
}

/** The number that a line claims to have. */
export function claimedSeq(line: Buffer): number | undefined {
  const claim = /"seq": ?(\d+), ?"mac"/.exec(line.toString("latin1", Math.max(0, line.length - 2 * ENDING_LENGTH)));
  return claim ? Number(claim[1]) : undefined;
}
