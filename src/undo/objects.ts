import { closeSync, existsSync, openSync, renameSync, rmSync, utimesSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { chunksOf, digestOf } from "../system/entries.ts";
import { privateFolder } from "../system/places.ts";

/** Contents of files, each stored once under its digest. An object's time is that of its last use. */
export class Objects {
  readonly #folder: string;

  constructor(shelf: string) {
    this.#folder = join(shelf, "objects");
  }

  pathOf(digest: string): string {
    return `${this.#folder}/${digest}`;
  }

  /** Marks an object as in use. False if there is none. */
  renew(digest: string): boolean {
    if (!existsSync(this.pathOf(digest))) return false;
    const now = Date.now() / 1000;
    utimesSync(this.pathOf(digest), now, now);
    return true;
  }

  add(file: string, size: number): { digest: string; isNew: boolean } {
    const known = digestOf(chunksOf(file, size));
    if (this.renew(known)) return { digest: known, isNew: false };

    const draft = join(privateFolder(this.#folder), `${known}.${process.pid}.tmp`);
    const descriptor = openSync(draft, "w", 0o600);
    try {
      // The file may have changed since it was read, so the copy is named by what it really holds.
      const digest = digestOf(copied(chunksOf(file, size), descriptor));
      renameSync(draft, this.pathOf(digest));
      return { digest, isNew: true };
    } catch (error) {
      rmSync(draft, { force: true });
      throw error;
    } finally {
      closeSync(descriptor);
    }
  }
}

function* copied(chunks: Iterable<Buffer>, descriptor: number): Generator<Buffer> {
  for (const chunk of chunks) {
    writeFileSync(descriptor, chunk);
    yield chunk;
  }
}
