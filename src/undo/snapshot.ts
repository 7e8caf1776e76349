import type { Stats } from "node:fs";
import { join } from "node:path";
import { entryAt } from "../system/entries.ts";
import { readStored, writeStored } from "../system/json-file.ts";
import { JournalWriter } from "./journal.ts";
import { type CallLabel, identityOf, isSameStamp, type KeptChange, stampOf, type Version, versionOf } from "./kept.ts";
import { type UndoStore, unlessHopeless } from "./store.ts";

const VERSION = 1;
/** A file that changed this recently could change again without its times showing it. */
const SETTLED_MS = 50;

/** Objects by the identity of their files, so that a later snapshot reads only what has changed. */
type Known = Record<string, string>;

/** Keeps whole trees before a command that nobody can watch, and afterwards only what it changed. */
export class TreeSnapshot {
  readonly #store: UndoStore;
  readonly #call: CallLabel;
  readonly #versions: readonly Version[];
  readonly #journal: JournalWriter;

  /** Throws `LimitError` if the trees are too large to keep. */
  constructor(store: UndoStore, call: CallLabel, roots: readonly string[]) {
    const began = Date.now();
    const found = store.survey(roots.map((path) => ({ op: "write", path }))).flat();
    const cache = join(store.shelf, "known.json");
    const known = readStored<{ objects: Known }>(cache, VERSION)?.objects ?? {};
    const objects: Known = {};
    const objectOf = (path: string, stats: Stats): string => {
      const key = identityOf(stats);
      const name = known[key] && store.objects.renew(known[key]) ? known[key] : store.addObject(path, stats);
      if (stats.ctimeMs < began - SETTLED_MS) objects[key] = name;
      return name;
    };

    this.#store = store;
    this.#call = call;
    this.#versions = found.flatMap(
      ([path, stats]) => unlessHopeless(() => versionOf(path, stats, () => ({ object: objectOf(path, stats) }))) ?? [],
    );
    this.#journal = new JournalWriter(store.shelf, 0);
    const whole = { op: "write", path: roots[0] ?? "/", before: this.#versions } as const;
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
