import { closeSync, constants, copyFileSync, fstatSync, openSync } from "node:fs";
import { entryAt } from "../../os/entries.ts";
import { writeIdentity } from "../../os/identity.ts";
import { descriptorPath, HOLD, NO_FOLLOW, withPinnedUnchecked } from "../../os/pinned.ts";

const SPECIAL_BITS = 0o7000;

/**
 * A temp file that went to the host while jobs ran. Later commands mount the host's, and those jobs still see the
 * private one. A job can swap that for a symlink at any moment, so it is used only through a descriptor.
 */
export class SharedFile {
  readonly #path: string;
  readonly #private: string;
  #states: readonly [string, string] = ["", ""];

  constructor(path: string, privatePath: string) {
    this.#path = path;
    this.#private = privatePath;
  }

  /** False if it is no plain file. */
  copyToHost(): boolean {
    const copy = (from: string): void =>
      withPinnedUnchecked(this.#path, (to) => copyFileSync(from, to, constants.COPYFILE_EXCL), { create: true });
    return withPlainFile(this.#private, copy) && this.#noteStates();
  }

  /** Shows the jobs what has changed on the host. False if they have changed their own. */
  refresh(): boolean {
    const [host, own] = [writeIdentity(entryAt(this.#path)), writeIdentity(entryAt(this.#private))];
    if (own !== this.#states[1]) return false;
    if (host !== this.#states[0] && entryAt(this.#path))
      withPlainFile(this.#path, (from) => withPlainFile(this.#private, (to) => copyFileSync(from, to)));
    return this.#noteStates();
  }

  #noteStates(): true {
    this.#states = [writeIdentity(entryAt(this.#path)), writeIdentity(entryAt(this.#private))];
    return true;
  }
}

function withPlainFile(path: string, work: (held: string) => unknown): boolean {
  const descriptor = withPinnedUnchecked(path, (entry) => openSync(entry, HOLD | NO_FOLLOW));
  try {
    const stats = fstatSync(descriptor);
    const isPlain = stats.isFile() && (stats.mode & SPECIAL_BITS) === 0;
    if (isPlain) work(descriptorPath(descriptor));
    return isPlain;
  } finally {
    closeSync(descriptor);
  }
}
