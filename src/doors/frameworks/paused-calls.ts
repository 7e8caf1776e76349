import { rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { codeOf } from "../../core/model/errors.ts";
import type { Operation } from "../../core/model/operation.ts";
import { expiredIn } from "../../core/os/entries.ts";
import { secureFileKey } from "../../core/state/file-key.ts";
import { readStored, writeStored } from "../../core/state/json-file.ts";
import { PAUSED } from "../../core/state/layout.ts";

const LIFE_MS = 30 * 24 * 60 * 60 * 1000;

export interface Pause {
  readonly question: string;
  readonly fingerprint: string;
  /** The operation under which a rejection is recorded, without secrets. */
  readonly op: Operation;
  readonly target: string;
  readonly rule: string;
}

/**
 * Stores the question shown for each call that a framework has paused. A framework keeps only a yes or no, often in a
 * history that its client can edit or replay, so the approved operation is stored here, out of the client's reach.
 */
export class PausedCalls {
  readonly #folder: string;

  constructor(stateFolder: string) {
    this.#folder = join(stateFolder, PAUSED.path);
  }

  save(identity: unknown, pause: Pause): void {
    for (const file of expiredIn(this.#folder, LIFE_MS)) rmSync(file, { force: true });
    writeStored(this.#file(identity), PAUSED.version, pause);
    rmSync(`${this.#file(identity)}.used`, { force: true });
  }

  find(identity: unknown): Pause | undefined {
    return readStored<Pause>(this.#file(identity), PAUSED.version);
  }

  /** Returns the pause to the first caller only, across all processes. */
  use(identity: unknown): Pause | undefined {
    const pause = this.find(identity);
    try {
      if (pause) writeFileSync(`${this.#file(identity)}.used`, "", { flag: "wx", mode: 0o600 });
      return pause;
    } catch (error) {
      if (codeOf(error) === "EEXIST") return undefined;
      throw error;
    }
  }

  #file(identity: unknown): string {
    return join(this.#folder, `${secureFileKey(JSON.stringify(identity))}.json`);
  }
}
