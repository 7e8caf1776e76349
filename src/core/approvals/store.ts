import { existsSync, rmSync } from "node:fs";
import { join } from "node:path";
import { UsageError } from "../model/errors.ts";
import { expiredIn } from "../os/entries.ts";
import { withLock } from "../os/lock.ts";
import { readStored, storedIn, writeStored } from "../state/json-file.ts";
import { PAUSES } from "../state/layout.ts";

/** Plain JSON, with more keys than these. A store keeps it whole, in any order of keys. */
export interface StoredApproval {
  readonly id: string;
  /** Rises with each change. */
  readonly revision: number;
  readonly isWaiting: boolean;
  /** In milliseconds since 1970. After that it counts for nothing, and may be deleted. */
  readonly expires: number;
}

/** Where paused calls wait for a person. Whoever can write to it can approve. */
export interface ApprovalStore {
  get(id: string): Promise<StoredApproval | undefined | null>;
  /**
   * Stores it and gives true, unless what is stored under its id has the same `revision` or a higher one. The test and
   * the write must be one atomic step: that is what makes a yes work once.
   */
  save(approval: StoredApproval): Promise<boolean>;
  /** All that have `isWaiting`. */
  waiting(): Promise<readonly StoredApproval[]>;
}

export function checkedStore(store: ApprovalStore): ApprovalStore {
  if ([store?.get, store?.save, store?.waiting].every((method) => typeof method === "function")) return store;
  throw new UsageError("`approvals` must be a store with the functions get, save and waiting.");
}

/** Nothing that is stored expires later than this after it was saved. */
export const LONGEST_LIFE_MS = 30 * 24 * 60 * 60_000;
const SWEEP_EVERY_MS = 60 * 60_000;

/** The default store. What waits has a folder of its own, so that listing it does not read all that is settled. */
export class FolderStore implements ApprovalStore {
  readonly #lock: string;
  readonly #waiting: string;
  readonly #settled: string;
  #nextSweep = 0;

  constructor(stateFolder: string) {
    const folder = join(stateFolder, PAUSES.path);
    this.#lock = join(folder, "lock");
    this.#waiting = join(folder, "waiting");
    this.#settled = join(folder, "settled");
  }

  async get(id: string): Promise<StoredApproval | undefined> {
    return this.getSync(id);
  }

  getSync(id: string): StoredApproval | undefined {
    return existsSync(this.#lock) ? withLock(this.#lock, () => this.#read(id)) : undefined;
  }

  async save(approval: StoredApproval): Promise<boolean> {
    const { id, revision, isWaiting } = approval;
    return withLock(this.#lock, () => {
      this.#sweep();
      if ((this.#read(id)?.revision ?? 0) >= revision) return false;
      writeStored(fileIn(isWaiting ? this.#waiting : this.#settled, id), PAUSES.version, approval);
      rmSync(fileIn(isWaiting ? this.#settled : this.#waiting, id), { force: true });
      return true;
    });
  }

  async waiting(): Promise<StoredApproval[]> {
    return existsSync(this.#lock) ? withLock(this.#lock, () => storedIn(this.#waiting, PAUSES.version)) : [];
  }

  /** A process that was killed in `save` leaves both files. */
  #read(id: string): StoredApproval | undefined {
    return [this.#waiting, this.#settled]
      .flatMap((folder) => readStored<StoredApproval>(fileIn(folder, id), PAUSES.version) ?? [])
      .sort((a, b) => b.revision - a.revision)[0];
  }

  #sweep(): void {
    if (Date.now() < this.#nextSweep) return;
    this.#nextSweep = Date.now() + SWEEP_EVERY_MS;
    for (const folder of [this.#waiting, this.#settled])
      for (const file of expiredIn(folder, LONGEST_LIFE_MS)) rmSync(file, { force: true });
  }
}

const fileIn = (folder: string, id: string): string => join(folder, `${id}.json`);
