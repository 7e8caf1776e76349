import { execFileSync } from "node:child_process";
import { chmodSync, existsSync, linkSync, mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { AmbitError } from "../../model/errors.ts";
import { entryAt, removeTree } from "../../system/entries.ts";
import type { Environment } from "../../system/places.ts";
import { systemProgram } from "../programs.ts";

/** ext4 lets a file have 65,000 names. */
const MOST_LINKS = 30_000;

/** Builds the layers that go over a tree to hide some of its entries or to stand in for them. */
export class MaskLayers {
  readonly #folder: string;
  readonly #env: Environment;
  readonly #layers = new Map<string, { readonly folder: string; users: number }>();
  #made = 0;
  #links = 0;

  constructor(folder: string, env: Environment) {
    this.#folder = folder;
    this.#env = env;
  }

  /**
   * A layer for `root` in which each of `hidden` is absent, and each key of `standIns` is the file that it maps to.
   * Call `release` once it is no longer mounted.
   */
  take(
    root: string,
    hidden: readonly string[],
    standIns: ReadonlyMap<string, string>,
  ): { folder: string; release(): void } {
    const modes = folderModes(root, [...hidden, ...standIns.keys()]);
    const key = JSON.stringify([root, hidden, [...standIns], [...modes]]);
    const layer = this.#layers.get(key) ?? { folder: this.#build(root, modes, hidden, standIns), users: 0 };
    if (!this.#layers.has(key)) this.#dropUnused(root);
    this.#layers.set(key, layer);
    layer.users++;
    return { folder: layer.folder, release: () => layer.users-- };
  }

  #build(
    root: string,
    modes: Map<string, number>,
    hidden: readonly string[],
    standIns: ReadonlyMap<string, string>,
  ): string {
    const layer = join(this.#folder, `mask-${this.#made++}`);
    const inLayer = (path: string): string => layer + path.slice(root.length);
    for (const folder of modes.keys()) mkdirSync(inLayer(folder), { recursive: true });
    for (const path of hidden) linkSync(this.#whiteout(), inLayer(path));
    for (const [path, source] of standIns) linkSync(source, inLayer(path));
    // An overlay shows the mode of a folder's top layer.
    for (const [folder, mode] of [...modes].sort().reverse()) chmodSync(inLayer(folder), mode);
    return layer;
  }

  emptyFile(): string {
    const path = join(this.#folder, "blank");
    if (!existsSync(path)) writeFileSync(path, "");
    return path;
  }

  /** The device 0:0, which an overlay reads as "nothing here". Node cannot make one. */
  #whiteout(): string {
    const path = join(this.#folder, `whiteout-${Math.floor(this.#links++ / MOST_LINKS)}`);
    if (existsSync(path)) return path;
    const mknod = systemProgram("mknod", this.#env);
    if (!mknod) throw new AmbitError("The sandbox needs the program mknod to hide files. Install coreutils.");
    execFileSync(mknod, [path, "c", "0", "0"], { env: {} });
    return path;
  }

  #dropUnused(root: string): void {
    const start = JSON.stringify([root]).slice(0, -1);
    for (const [key, { folder, users }] of this.#layers) {
      if (users > 0 || !key.startsWith(start)) continue;
      this.#layers.delete(key);
      removeTree(folder);
    }
  }
}

function folderModes(root: string, paths: readonly string[]): Map<string, number> {
  const modeOf = (folder: string): number => (entryAt(folder)?.mode ?? 0o755) & 0o7777;
  const modes = new Map([[root, modeOf(root)]]);
  for (const path of paths) {
    for (let folder = dirname(path); !modes.has(folder); folder = dirname(folder)) modes.set(folder, modeOf(folder));
  }
  return modes;
}
