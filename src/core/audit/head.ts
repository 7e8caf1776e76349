import { readSync, writeSync } from "node:fs";
import { join } from "node:path";
import { unreadableFormat } from "../model/errors.ts";
import { FileLock } from "../os/lock.ts";
import { AUDIT_HEAD } from "../state/layout.ts";
import type { Link } from "./chain.ts";

/** The last acknowledged record, and the position for the next one. */
export interface Head extends Link {
  readonly file: number;
  readonly size: number;
  /** When the file was begun, in milliseconds since 1970. */
  readonly begun: number;
}

const MAGIC = 0x414d4254; // "AMBT"
/** Fixed offsets, since the head is rewritten for every record and formatting text would double the cost. */
const AT = { magic: 0, version: 4, seq: 8, file: 16, size: 24, begun: 32, mac: 40 } as const;
const LENGTH = 72;

/** The log's lock file, which also stores the head. A killed process never leaves one short write half done. */
export class HeadFile extends FileLock {
  readonly #bytes = Buffer.alloc(LENGTH);
  readonly #view = new DataView(this.#bytes.buffer);

  constructor(stateFolder: string) {
    super(join(stateFolder, AUDIT_HEAD.path));
  }

  write({ seq, mac, file, size, begun }: Head): void {
    const view = this.#view;
    view.setUint32(AT.magic, MAGIC);
    view.setUint32(AT.version, AUDIT_HEAD.version);
    view.setFloat64(AT.seq, seq);
    view.setFloat64(AT.file, file);
    view.setFloat64(AT.size, size);
    view.setFloat64(AT.begun, begun);
    this.#bytes.write(mac, AT.mac, "latin1");
    writeSync(this.descriptor, this.#bytes, 0, LENGTH, 0);
  }

  /** `undefined` if the head is missing or malformed. */
  read(): Head | undefined {
    const view = this.#view;
    const length = readSync(this.descriptor, this.#bytes, 0, LENGTH, 0);
    if (length < LENGTH || view.getUint32(AT.magic) !== MAGIC) return undefined;
    const version = view.getUint32(AT.version);
    if (version !== AUDIT_HEAD.version) throw unreadableFormat("The audit trail", version, AUDIT_HEAD.version);
    const [seq, file] = [view.getFloat64(AT.seq), view.getFloat64(AT.file)];
    const [size, begun] = [view.getFloat64(AT.size), view.getFloat64(AT.begun)];
    if (![seq, file, size, begun].every((number) => Number.isSafeInteger(number) && number >= 0)) return undefined;
    return { seq, mac: seq === 0 ? "" : this.#bytes.toString("latin1", AT.mac), file, size, begun };
  }
}
