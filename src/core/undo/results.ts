import type { Stats } from "node:fs";
import { locateInGit } from "../git/folder.ts";
import { unlessThrown } from "../model/errors.ts";
import { type Content, inlineContentOf, type Left, stampOf } from "./kept.ts";
import type { UndoStore } from "./store.ts";

/** In each period: enough for what an agent edits, and too little to slow a build, an unpacking or a loop of writes. */
const ROOM = { files: 100, bytes: 2_000_000 };
const PERIOD_MS = 5000;
const LARGEST = 512_000;
const LARGEST_INLINE = 4096;

/**
 * Keeps what calls write, so that their diff can still be shown once somebody else has edited the file. Undo does not
 * need it, so what finds no room, cannot be read or would never be shown is passed over.
 */
export class Results {
  readonly #store: UndoStore;
  #room = ROOM;
  #periodEnd = 0;

  constructor(store: UndoStore) {
    this.#store = store;
  }

  ofFile(path: string, stats: Stats): Left {
    const { size } = stats;
    const keep = (): Content =>
      size <= LARGEST_INLINE ? inlineContentOf(path, size) : { object: this.#store.objects.add(path, size) };
    const content = stats.isFile() && this.#takes(path, size) ? unlessThrown(keep) : undefined;
    return Object.assign(stampOf(stats), { content });
  }

  ofText(path: string, text: string): { readonly size: number; readonly content: Content } | undefined {
    const size = Buffer.byteLength(text);
    if (!this.#takes(path, size)) return undefined;
    const bytes = Buffer.from(text);
    return unlessThrown(() => ({
      size,
      content: size <= LARGEST_INLINE ? { inline: bytes.toString("base64") } : this.#store.objects.addBytes(bytes),
    }));
  }

  #takes(path: string, size: number): boolean {
    const now = performance.now();
    if (now > this.#periodEnd) [this.#room, this.#periodEnd] = [ROOM, now + PERIOD_MS];
    const { files, bytes } = this.#room;
    if (files === 0 || size > Math.min(bytes, LARGEST)) return false;
    const { scope } = this.#store;
    if (scope.isOutput(path) || locateInGit(path) || scope.isSecret(path)) return false;
    this.#room = { files: files - 1, bytes: bytes - size };
    return true;
  }
}
