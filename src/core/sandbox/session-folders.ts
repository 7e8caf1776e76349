import { mkdirSync, mkdtempSync } from "node:fs";
import { join } from "node:path";

import type { Job } from "./job.ts";
import type { TreeIndexes } from "./mounts/tree-index.ts";
import { Masker } from "./mounts/trees.ts";
import { cacheFolder, sessionFolder } from "./scratch.ts";

/** The folders that a session's commands have for themselves, in the state folder. */
export class SessionFolders {
  readonly stateFolder: string;
  readonly folder: string;
  readonly emptyFolder: string;
  /** Each private temp folder is at its own absolute path below this one. */
  readonly tempRoot: string;
  readonly masker: Masker;
  readonly #remove: () => void;
  readonly #caches = new Map<string, string>();

  constructor(stateFolder: string, indexes: TreeIndexes) {
    this.stateFolder = stateFolder;
    ({ folder: this.folder, remove: this.#remove } = sessionFolder(stateFolder));
    this.emptyFolder = join(this.folder, "empty");
    this.tempRoot = join(this.folder, "temp");
    for (const folder of [this.emptyFolder, this.tempRoot]) mkdirSync(folder);
    this.masker = new Masker(indexes, this.folder);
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
    this.#remove();
  }
}
