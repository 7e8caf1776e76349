import type { Stats } from "node:fs";
import { join } from "node:path";
import { entryAt } from "../system/entries.ts";
import { stateIdentity } from "../system/identity.ts";
import { readStored, writeStored } from "../system/json-file.ts";
import { JournalWriter } from "./journal.ts";
import {
  type CallLabel,
  type Content,
  isSameStamp,
  type KeptChange,
  stampOf,
  type Version,
  versionsOf,
} from "./kept.ts";
import type { Copies, UndoStore } from "./store.ts";
import type { Survey } from "./survey.ts";

const VERSION = 1;
/** A file that changed this recently could change again without its times showing it. */
const SETTLED_MS = 50;

/** Keeps whole trees before a command that nobody can watch, and afterwards only what it changed. */
export class TreeSnapshot {
  readonly #store: UndoStore;
  readonly #call: CallLabel;
  readonly #versions: readonly Version[];
  readonly #journal: JournalWriter;

  /** `survey` is of the trees, and has just been made. */
  constructor(store: UndoStore, call: CallLabel, { changes, time }: Survey) {
    // What the last snapshot copied need not be read again.
    const cache = join(store.shelf, "known.json");
    const known = readStored<{ objects: Copies }>(cache, VERSION)?.objects ?? {};
    const objects: Record<string, string> = {};
    const contentOf = (path: string, stats: Stats): Content => {
      const object = store.objectOf(path, stats, known);
      if (stats.ctimeMs < time - SETTLED_MS) objects[stateIdentity(stats)] = object;
      return { object };
    };

    this.#store = store;
    this.#call = call;
    this.#versions = changes.flatMap(({ found }) => versionsOf(found, contentOf));
    this.#journal = new JournalWriter(store.shelf, 0);
    const whole = { op: "write", path: changes[0]?.path ?? "/", before: this.#versions } as const;
    store.record({ ...call, unfinished: true }, [whole], this.#journal);
    writeStored(cache, VERSION, { objects });
  }

  /** Beside a server others edit files too, so only `deletes` are laid to it. */
  finish(blame: "all" | "deletes"): void {
    const changes = this.#versions.flatMap((version): KeptChange[] => {
      const now = entryAt(version.path);
      if (now && (blame === "deletes" || isSameStamp(stampOf(now), version))) return [];
      return [{ op: now ? "write" : "delete", path: version.path, before: [version] }];
    });
    if (changes.length > 0) {
      this.#store.record(this.#call, changes);
      this.#store.seal(this.#call.id);
    }
    this.#journal.erase();
  }
}
