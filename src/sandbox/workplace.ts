import { mkdirSync, mkdtempSync } from "node:fs";
import { join } from "node:path";

import type { Environment } from "../system/places.ts";
import type { Job } from "./job.ts";
import { cacheFolder, sessionFolder } from "./scratch.ts";
import { Overlays } from "./view/overlays.ts";
import type { TreeIndexes } from "./view/tree-index.ts";
import { TreeOpener } from "./view/trees.ts";

/** The folders that a session's commands have for themselves, in the state folder. */
export class Workplace {
  readonly stateFolder: string;
  readonly folder: string;
  readonly emptyFolder: string;
  /** Each private temp folder is at its own absolute path below this one. */
  readonly tempRoot: string;
  readonly trees: TreeOpener;
  readonly #overlays: Overlays;
  readonly #remove: () => void;
  readonly #caches = new Map<string, string>();

  constructor(stateFolder: string, indexes: TreeIndexes, env: Environment) {
    this.stateFolder = stateFolder;
    ({ folder: this.folder, remove: this.#remove } = sessionFolder(stateFolder));
    this.emptyFolder = join(this.folder, "empty");
    this.tempRoot = join(this.folder, "temp");
    for (const folder of [this.emptyFolder, this.tempRoot]) mkdirSync(folder);
    this.#overlays = new Overlays(this.folder, env);
    this.trees = new TreeOpener(indexes, this.#overlays);
  }

  newCallFolder(): string {
    return mkdtempSync(join(this.folder, "call-"));
  }

  cacheFor({ gate }: Job): string {
    const { project } = gate.policy;
    const key = JSON.stringify([project, gate.origin.narrowings ?? []]);
    const folder = this.#caches.get(key) ?? cacheFolder(gate.stateFolder, key);
    this.#caches.set(key, folder);
    return folder;
  }

  close(): void {
    this.#overlays.close();
    this.#remove();
  }
}
