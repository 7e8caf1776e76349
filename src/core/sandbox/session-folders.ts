import { mkdirSync, mkdtempSync, realpathSync } from "node:fs";
import { join } from "node:path";
import { type Lease, sweepLeases, takeLease } from "../os/lease.ts";
import { tryLock } from "../os/lock.ts";
import { privateFolder } from "../os/places.ts";
import { newRecordId } from "../state/ids.ts";
import { SANDBOX_SESSIONS } from "../state/layout.ts";
import { StandIns } from "./git/stand-ins.ts";
import type { TreeIndexes } from "./mounts/tree-index.ts";
import { Masker } from "./mounts/trees.ts";
import { cacheFolder } from "./scratch.ts";
import { rightsKey, type Workload } from "./workload.ts";

/** The folders that a session's commands have for themselves, in the state folder. */
export class SessionFolders {
  readonly stateFolder: string;
  readonly folder: string;
  readonly emptyFolder: string;
  /** Each private temp folder is at its own absolute path below this one. */
  readonly tempRoot: string;
  readonly masker: Masker;
  readonly #lease: Lease | undefined;
  readonly #caches = new Map<string, string>();
  /** By private folder, the lock that keeps `ambit prune` from it. */
  readonly #locks = new Map<string, () => void>();
  #standIns: StandIns | undefined;

  constructor(stateFolder: string, indexes: TreeIndexes) {
    this.stateFolder = stateFolder;
    const parent = realpathSync.native(privateFolder(stateFolder, SANDBOX_SESSIONS.path));
    sweepLeases(parent);
    this.folder = join(parent, newRecordId());
    this.#lease = takeLease(this.folder);
    this.emptyFolder = join(this.folder, "empty");
    this.tempRoot = join(this.folder, "temp");
    for (const folder of [this.folder, this.emptyFolder, this.tempRoot]) mkdirSync(folder);
    this.masker = new Masker(indexes, this.folder);
  }

  newCallFolder(): string {
    return mkdtempSync(join(this.folder, "call-"));
  }

  /** `seenAs` is where the sandbox mounts them, if not in their own place. */
  gitStandIns({ gate }: Workload, seenAs?: string): StandIns {
    const folder = join(this.folder, "git");
    this.#standIns ??= new StandIns(folder, seenAs ?? folder, gate.env);
    return this.#standIns;
  }

  /** Holds the private home folder of a command's project, and its layers. */
  cacheFor({ gate, agentHome }: Workload): string {
    if (agentHome) return agentHome.holder;
    const key = rightsKey(gate);
    const folder = this.#caches.get(key) ?? cacheFolder(gate.stateFolder, key);
    this.#caches.set(key, folder);
    for (let number = 0; !this.#locks.has(folder); number++) {
      const release = tryLock(join(folder, `lock-home-${number}`));
      if (release) this.#locks.set(folder, release);
    }
    return folder;
  }

  close(): void {
    for (const release of this.#locks.values()) release();
    this.#lease?.end();
  }
}
