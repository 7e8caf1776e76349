import { execFile } from "node:child_process";
import { chmodSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { unlessThrown } from "../../model/errors.ts";
import { selfAndAbove } from "../../model/paths.ts";
import { reachableEntry, removeTreeUnchecked, walkEveryEntry } from "../../os/entries.ts";
import { mountPoints } from "../../os/host-disk.ts";
import { tryLock } from "../../os/lock.ts";
import { type Environment, privateFolder } from "../../os/places.ts";
import { systemProgram } from "../../os/programs.ts";
import { secureFileKey } from "../../state/file-key.ts";
import type { Namespaces } from "./namespaces.ts";

/** An overlay's options have no way to spell these that all kernels understand. */
const UNSPEAKABLE = /[,:\\"\t\n]/;

/** A folder of the user's, with a private layer on top that takes all changes. */
export interface Layer {
  /** Where the two are seen as one, in the mount namespace of the session. */
  readonly merged: string;
  readonly upper: string;
}

/** Whether the layer has put something else in the place of the user's own entry at `below`. */
export function isReplaced({ upper }: Layer, below: string): boolean {
  return [...selfAndAbove(below)].some((path) => reachableEntry(upper + path)?.isDirectory() === false);
}

/** Whether the layer holds a file at `below`, which may be a copy of the user's. */
export function holdsFile(layer: Layer, below: string): boolean {
  return !isReplaced(layer, dirname(below)) && reachableEntry(layer.upper + below)?.isFile() === true;
}

/** The kernel makes entries in `work` that are closed even to their owner, on which `rm -r` of the state folder fails. */
function openToOwner(work: string): void {
  walkEveryEntry(work, (path, stats) => {
    if (stats.isDirectory() || stats.isFile()) chmodSync(path, 0o700);
  });
}

/** The overlays of one session. Each is mounted once, since two overlays must not share a layer. */
export class Layers {
  readonly #namespaces: Namespaces;
  readonly #folder: string;
  /** By private folder: the set of layers that this session has locked. Another session takes the next. */
  readonly #slots = new Map<string, { readonly folder: string; release(): void }>();
  readonly #tried = new Map<string, Layer | undefined>();
  #mount: string | undefined;
  #turn: Promise<unknown> = Promise.resolve();

  constructor(namespaces: Namespaces, sessionFolder: string) {
    this.#namespaces = namespaces;
    this.#folder = join(sessionFolder, "layers");
  }

  /** The layers over `roots`, kept in `own`. A root has none if the kernel or its file system refuses. */
  async over(roots: readonly string[], own: string, env: Environment): Promise<Map<string, Layer>> {
    const keyOf = (root: string): string => secureFileKey(`${own}\0${root}`);
    this.#mount ??= systemProgram("mount", env);
    await this.#inTurn(async () => {
      const fresh = roots.filter((root) => !this.#tried.has(keyOf(root)));
      if (fresh.length === 0) return;
      const layers = fresh.map((root) => {
        const [key, slot] = [keyOf(root), this.#slotIn(own)];
        return { root, key, merged: privateFolder(this.#folder, key), upper: privateFolder(slot, key, "upper") };
      });
      const lines = layers
        .filter(({ root, upper }) => !UNSPEAKABLE.test(root + upper))
        .map(({ root, merged, upper }) => {
          const work = join(upper, "../work");
          removeTreeUnchecked(work);
          // Without `volatile`, the end of a session would wait until the whole disk is written out.
          const options = `lowerdir=${root},upperdir=${upper},workdir=${privateFolder(work)},userxattr,volatile`;
          return `${["overlay", merged, "overlay", options].map((field) => field.replaceAll(" ", "\\040")).join(" ")}\n`;
        });
      writeFileSync(join(this.#folder, "fstab"), lines.join(""));
      await this.#run("--all", "--fstab", join(this.#folder, "fstab"));
      // Now and not at the end, which a killed session never reaches.
      for (const { upper } of layers) unlessThrown(() => openToOwner(join(upper, "../work")));
      const mounted = new Set(mountPoints(this.#namespaces.pid));
      for (const layer of layers) this.#tried.set(layer.key, mounted.has(layer.merged) ? layer : undefined);
    });
    const found = roots.map((root) => [root, this.#tried.get(keyOf(root))] as const);
    return new Map(found.filter((pair): pair is [string, Layer] => pair[1] !== undefined));
  }

  /** An overlay remembers what it did not find. A remount makes it see what the user installs before the next command. */
  forgetLookups(): void {
    if (![...this.#tried.values()].some(Boolean)) return;
    const ours = ["--types", "overlay", "--test-opts", "userxattr"];
    void this.#inTurn(() => this.#run("--all", ...ours, "--options", "remount", "--options-mode", "ignore"));
  }

  /** Call this once the namespaces have ended. */
  close(): void {
    for (const { release } of this.#slots.values()) release();
    this.#slots.clear();
  }

  #slotIn(own: string): string {
    for (let number = 0; !this.#slots.has(own); number++) {
      const release = tryLock(join(own, `lock-${number}`));
      if (release) this.#slots.set(own, { folder: join(own, `layers-${number}`), release });
    }
    return this.#slots.get(own)?.folder as string;
  }

  #run(...args: string[]): Promise<unknown> {
    const { tools, isOpen } = this.#namespaces;
    if (!this.#mount || !isOpen) return Promise.resolve();
    const words = [...this.#namespaces.entering("network and processes"), this.#mount, "--no-mtab", ...args];
    return new Promise((done) => execFile(tools.nsenter, words, { cwd: "/", env: {} }, done));
  }

  #inTurn(step: () => Promise<unknown>): Promise<unknown> {
    const turn = this.#turn.then(step);
    this.#turn = turn.catch(() => {});
    return turn;
  }
}
