import {
  chmodSync,
  closeSync,
  constants,
  copyFileSync,
  fstatSync,
  linkSync,
  mkdirSync,
  openSync,
  readdirSync,
  rmdirSync,
  type Stats,
  unlinkSync,
  utimesSync,
} from "node:fs";
import { dirname } from "node:path";
import { isWithin } from "../model/paths.ts";
import { entryAt, visitTree } from "../system/entries.ts";
import { descriptorPath, HOLD, NO_FOLLOW, withPinned, withPinnedFolder } from "../system/pinned.ts";
import { isWhiteout, OverlayFiles } from "./overlay.ts";
import type { Layer } from "./stage.ts";

/**
 * The upper layer of an overlay that a running server goes on writing to. What is judged is a copy, which the
 * server cannot change, and each step is pinned, because the server can swap any folder here for a link.
 */
export class LiveLayer {
  readonly layer: Layer;
  readonly #overlay = new OverlayFiles();
  /** The state in which each entry was last handed over, by its path below `upper`. */
  readonly #handedOver = new Map<string, string>();
  readonly #copied = new Map<string, Stats>();

  constructor(layer: Layer) {
    this.layer = layer;
  }

  /** The entries that changed since they were last handed over, parents first. */
  news(): string[] {
    return this.#entries().flatMap(([name, stats]) => (this.#handedOver.get(name) === stateOf(stats) ? [] : [name]));
  }

  /** Copies the news, with the folders above them, to another upper layer. They stay news until `confirm`. */
  handOver(upper: string): void {
    this.#copied.clear();
    for (const name of this.news()) this.#copy(name, upper);
  }

  /** The copy has been applied or held, so nothing is lost with the originals. */
  confirm(): void {
    for (const [name, stats] of this.#copied) {
      this.#handedOver.set(name, stateOf(stats));
      const path = this.layer.upper + name;
      // Files that appear in a replaced folder later are not ones that the server removed.
      if (stats.isDirectory() && entryAt(path)) withPinnedFolder(path, ({ here }) => this.#overlay.unmark(`${here}/.`));
    }
  }

  /**
   * Takes away what was handed over, so that the real tree shows through again. What the server holds open
   * stays, or its next write would go to a file without a name.
   */
  prune(open: readonly string[]): void {
    const { root, upper } = this.layer;
    for (const [name, stats] of this.#entries().reverse()) {
      if (this.#handedOver.get(name) !== stateOf(stats) || open.some((path) => isWithin(path, root + name))) continue;
      withPinned(upper + name, (entry) => {
        if (stats.isDirectory() && readdirSync(entry).length > 0) return;
        (stats.isDirectory() ? rmdirSync : unlinkSync)(entry);
        this.#handedOver.delete(name);
      });
    }
  }

  #entries(): [string, Stats][] {
    const { upper } = this.layer;
    const entries: [string, Stats][] = [];
    visitTree(upper, (path, stats) => path === upper || entries.push([path.slice(upper.length), stats]));
    return entries;
  }

  #copy(name: string, upper: string): void {
    if (!entryAt(upper + dirname(name))) this.#copy(dirname(name), upper);
    const copy = upper + name;
    withPinned(this.layer.upper + name, (entry) => {
      if (!entryAt(entry)) return;
      const descriptor = openSync(entry, HOLD | NO_FOLLOW);
      try {
        const stats = fstatSync(descriptor);
        if (stats.isDirectory()) this.#copyFolder(name, copy, stats);
        else if (stats.isFile()) {
          copyFileSync(descriptorPath(descriptor), copy, constants.COPYFILE_FICLONE | constants.COPYFILE_EXCL);
          utimesSync(copy, stats.atimeMs / 1000, stats.mtimeMs / 1000);
        } else if (stats.isSymbolicLink() || isWhiteout(stats)) {
          linkSync(entry, copy);
          // A file swapped in at the last moment would stay within the server's reach.
          if (entryAt(copy)?.isFile()) unlinkSync(copy);
        }
        this.#copied.set(name, stats);
      } finally {
        closeSync(descriptor);
      }
    });
  }

  #copyFolder(name: string, copy: string, stats: Stats): void {
    mkdirSync(copy);
    chmodSync(copy, stats.mode | 0o700);
    withPinnedFolder(this.layer.upper + name, ({ here }) => {
      if (this.#overlay.isOpaque(`${here}/.`)) this.#overlay.markOpaque(copy);
    });
  }
}

/** Linking an entry moves its change time, so only a file's counts. */
function stateOf(stats: Stats): string {
  const { ino, mode, size, ctimeMs, birthtimeMs } = stats;
  return stats.isFile() ? `${ino} ${size} ${ctimeMs}` : `${ino} ${mode} ${birthtimeMs}`;
}
