import { closeSync, constants, openSync, type Stats } from "node:fs";
import { INSTALL_FOLDER } from "../system/places.ts";

function loadAddon(): unknown {
  const addon = { exports: {} };
  process.dlopen(
    addon,
    `${INSTALL_FOLDER}/node_modules/fs-native-extensions/prebuilds/linux-${process.arch}/fs-native-extensions.node`,
  );
  return addon.exports;
}

/** The calls of `fs-native-extensions` that Node lacks. */
interface Addon {
  getAttrSync(descriptor: number, name: string): ArrayBuffer | null;
  listAttrsSync(descriptor: number): string[];
  removeAttrSync(descriptor: number, name: string): void;
  setAttrSync(descriptor: number, name: string, value: ArrayBufferLike, offset: number, length: number): void;
  swapSync(a: string, b: string): void;
}

const MARKS = "user.overlay.";

/** How an overlay records that an entry was deleted. */
export function isWhiteout(stats: Stats): boolean {
  return stats.isCharacterDevice() && stats.rdev === 0;
}

/** The steps on an upper layer that need more than Node offers. */
export class OverlayFiles {
  readonly #addon = loadAddon() as unknown as Addon;

  /** Whether a folder was removed and made again, so that nothing of the real one shows through. */
  isOpaque(folder: string): boolean {
    const mark = opened(folder, (descriptor) => this.#addon.getAttrSync(descriptor, `${MARKS}opaque`));
    return mark !== null && Buffer.from(mark).toString() === "y";
  }

  markOpaque(folder: string): void {
    const yes = new TextEncoder().encode("y");
    opened(folder, (descriptor) => this.#addon.setAttrSync(descriptor, `${MARKS}opaque`, yes.buffer, 0, yes.length));
  }

  /** Takes the overlay's bookkeeping off a file or folder, so that it does not end up in the project. */
  unmark(path: string): void {
    opened(path, (descriptor) => {
      for (const name of this.#addon.listAttrsSync(descriptor)) {
        if (name.startsWith(MARKS)) this.#addon.removeAttrSync(descriptor, name);
      }
    });
  }

  /** Exchanges two entries in one step. */
  swap(a: string, b: string): void {
    this.#addon.swapSync(a, b);
  }
}

function opened<T>(path: string, work: (descriptor: number) => T): T {
  const descriptor = openSync(path, constants.O_RDONLY | constants.O_NOFOLLOW);
  try {
    return work(descriptor);
  } finally {
    closeSync(descriptor);
  }
}
