import {
  closeSync,
  existsSync,
  openSync,
  readlinkSync,
  renameSync,
  rmSync,
  symlinkSync,
  utimesSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import { codeOf } from "../model/errors.ts";
import { chunksOf, entryAt } from "../system/entries.ts";
import { privateFolder } from "../system/places.ts";
import { checksum } from "./kept.ts";

const SAMPLES = 256;

/** Work that pauses after each piece of a file, so that its caller can let other things run. */
export type Piecewise<T> = Generator<void, T>;

export interface Added {
  readonly name: string;
  readonly isNew: boolean;
}

/**
 * Contents of files, each stored once. An object's time is that of its last use, and a name never stands for other
 * content, even after its object has expired.
 *
 * Hashing a file costs several times what writing it does. So a link named by a file's size and a few of its bytes
 * leads to the one object that could be its twin, and the two are compared. Only look-alikes are named by a digest.
 */
export class Objects {
  readonly #folder: string;

  constructor(shelf: string) {
    this.#folder = join(shelf, "objects");
  }

  pathOf(name: string): string {
    return `${this.#folder}/${name}`;
  }

  /** Marks an object as in use. False if there is none. */
  renew(name: string): boolean {
    if (!existsSync(this.pathOf(name))) return false;
    const now = Date.now() / 1000;
    utimesSync(this.pathOf(name), now, now);
    return true;
  }

  *add(file: string, size: number): Piecewise<Added> {
    const [head = Buffer.of()] = chunksOf(file, size);
    const content = (): Iterable<Buffer> => (head.length === size ? [head] : chunksOf(file, size));
    const likeness = `${size}-${checksum(samplesOf(head))}`;
    const hint = this.pathOf(likeness);
    const twin = entryAt(hint) && readlinkSync(hint);

    if (twin && this.renew(twin)) {
      const isTwin = yield* areEqual(content(), chunksOf(this.pathOf(twin), size));
      return isTwin ? { name: twin, isNew: false } : yield* this.#addByDigest(likeness, content());
    }
    const name = yield* this.#copy(likeness, content());
    if (twin) rmSync(hint, { force: true });
    linkUnlessThere(name, hint);
    return { name, isNew: true };
  }

  *#addByDigest(likeness: string, chunks: Iterable<Buffer>): Piecewise<Added> {
    const hash = process.getBuiltinModule("node:crypto").createHash("sha256");
    const copy = yield* this.#copy(likeness, chunks, (chunk) => hash.update(chunk));
    const name = hash.digest("hex");
    const isNew = !this.renew(name);
    if (isNew) renameSync(this.pathOf(copy), this.pathOf(name));
    else rmSync(this.pathOf(copy));
    return { name, isNew };
  }

  *#copy(prefix: string, chunks: Iterable<Buffer>, see?: (chunk: Buffer) => void): Piecewise<string> {
    const name = `${prefix}.${Math.random().toString(36).slice(2)}`;
    const descriptor = openSync(join(privateFolder(this.#folder), name), "wx", 0o600);
    try {
      for (const chunk of chunks) {
        writeFileSync(descriptor, chunk);
        see?.(chunk);
        yield;
      }
      return name;
    } catch (error) {
      rmSync(this.pathOf(name), { force: true });
      throw error;
    } finally {
      closeSync(descriptor);
    }
  }
}

function samplesOf(head: Buffer): string {
  const samples = Buffer.allocUnsafe(SAMPLES);
  for (let index = 0; index < SAMPLES; index++) samples[index] = head[Math.floor((index * head.length) / SAMPLES)] ?? 0;
  return samples.toString("latin1") + head.toString("latin1", 0, SAMPLES);
}

function* areEqual(chunks: Iterable<Buffer>, others: Generator<Buffer>): Piecewise<boolean> {
  try {
    for (const chunk of chunks) {
      if (!chunk.equals(others.next().value ?? Buffer.of())) return false;
      yield;
    }
    return others.next().done === true;
  } finally {
    others.return(undefined);
  }
}

function linkUnlessThere(name: string, hint: string): void {
  try {
    symlinkSync(name, hint);
  } catch (error) {
    if (codeOf(error) !== "EEXIST") throw error;
  }
}
