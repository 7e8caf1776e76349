import { readSync, writeSync } from "node:fs";
import { AmbitError } from "../model/errors.ts";
import type { Link } from "./chain.ts";

/** The last acknowledged record, and where the next one goes. */
export interface Head extends Link {
  readonly file: number;
  readonly size: number;
  /** When the file was begun, in milliseconds since 1970. */
  readonly begun: number;
}

const VERSION = 1;
/** The head is overwritten in place by one short write, which a killed process cannot leave half done. */
const LENGTH = 160;

export function writeHead(descriptor: number, { seq, mac, file, size, begun }: Head): void {
  const json = `{"version":${VERSION},"seq":${seq},"mac":"${mac}","file":${file},"size":${size},"begun":${begun}}`;
  writeSync(descriptor, json.padEnd(LENGTH), 0);
}

/** `undefined` where there is no head, or what is there is not one. */
export function readHead(descriptor: number): Head | undefined {
  const bytes = Buffer.allocUnsafe(LENGTH);
  const text = bytes.toString("latin1", 0, readSync(descriptor, bytes, 0, LENGTH, 0));
  let head: Head & { version?: number };
  try {
    head = { ...JSON.parse(text) };
  } catch {
    return undefined;
  }
  if (head.version !== undefined && head.version > VERSION) {
    throw new AmbitError(`The audit trail has format ${head.version}, and this Ambit reads ${VERSION}. Upgrade Ambit.`);
  }
  return [head.seq, head.file, head.size, head.begun].every(Number.isSafeInteger) ? head : undefined;
}
