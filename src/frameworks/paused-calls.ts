import { createHash } from "node:crypto";
import { readdirSync, rmSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { codeOf } from "../model/errors.ts";
import { readStored, writeStored } from "../system/json-file.ts";
import { privateFolder } from "../system/places.ts";

const FORMAT = 1;
const LIFE_MS = 30 * 24 * 60 * 60 * 1000;

export interface Pause {
  readonly question: string;
  readonly fingerprint: string;
}

/**
 * What was shown for each call that a framework has paused. A framework keeps only a yes or no, often in a
 * history that its client can edit or send twice, so what the yes was for is kept here, out of reach.
 */
export class PausedCalls {
  readonly #folder: string;

  constructor(stateFolder: string) {
    this.#folder = join(stateFolder, "paused");
  }

  save(identity: unknown, pause: Pause): void {
    this.#dropOld();
    writeStored(this.#file(identity), FORMAT, pause);
    rmSync(`${this.#file(identity)}.used`, { force: true });
  }

  find(identity: unknown): Pause | undefined {
    return readStored<Pause>(this.#file(identity), FORMAT);
  }

  /** Gives the pause to the first caller only, in whichever process. */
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
    return join(this.#folder, `${createHash("sha256").update(JSON.stringify(identity)).digest("hex")}.json`);
  }

  #dropOld(): void {
    for (const name of readdirSync(privateFolder(this.#folder))) {
      const file = join(this.#folder, name);
      const stats = statSync(file, { throwIfNoEntry: false });
      if (stats && stats.mtimeMs < Date.now() - LIFE_MS) rmSync(file, { force: true });
    }
  }
}
