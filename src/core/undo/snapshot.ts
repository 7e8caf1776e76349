import type { Stats } from "node:fs";
import { join } from "node:path";
import { fileUnder } from "../model/lists.ts";
import { entryAt } from "../os/entries.ts";
import { stateIdentity } from "../os/identity.ts";
import { readStored, writeStored } from "../state/json-file.ts";
import { UNDO_KNOWN } from "../state/layout.ts";
import { SteadyClock } from "./clock.ts";
import { history } from "./history.ts";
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
import { ACTS_WITHIN_MS, moveKey } from "./outcome.ts";
import type { Copies, UndoStore } from "./store.ts";
import type { Found, Survey } from "./survey.ts";

/** A file that changed this recently could change again without its times showing it. */
const SETTLED_MS = 50;

/** Saves whole trees before an unsupervised command, and afterwards keeps only the versions that it changed. */
export class TreeSnapshot {
  readonly id: string;
  readonly time: number;
  readonly #fileTime: number;
  readonly #stateFolder: string;
  readonly #roots: readonly string[];
  readonly #store: UndoStore;
  readonly #call: CallLabel;
  readonly #versions: readonly Version[];
  readonly #journal: JournalWriter;

  /** `survey` is of the trees, and has just been made. */
  constructor(stateFolder: string, store: UndoStore, call: CallLabel, { changes, time }: Survey) {
    // Files that the last snapshot copied need not be read again.
    const cache = join(store.folder, UNDO_KNOWN.path);
    const known = readStored<{ objects: Copies }>(cache, UNDO_KNOWN.version)?.objects ?? {};
    const objects: Record<string, string> = {};
    const contentOf = (path: string, stats: Stats): Content => {
      const object = store.objectOf(path, stats, known);
      if (stats.ctimeMs < time - SETTLED_MS) objects[stateIdentity(stats)] = object;
      return { object };
    };

    this.id = call.id;
    this.time = time;
    this.#fileTime = new SteadyClock(store.folder).fileTime();
    this.#stateFolder = stateFolder;
    this.#roots = changes.map(({ path }) => path);
    this.#store = store;
    this.#call = call;
    this.#versions = changes.flatMap(({ found }) => versionsOf(found, contentOf));
    this.#journal = new JournalWriter(store.folder, 0);
    const whole = { op: "write", path: changes[0]?.path ?? "/", before: this.#versions } as const;
    store.record({ ...call, unfinished: true }, [whole], this.#journal);
    writeStored(cache, UNDO_KNOWN.version, { objects });
  }

  missesFile(): boolean {
    return this.#versions.some(({ path, kind }) => kind !== "folder" && !entryAt(path));
  }

  /**
   * Keeps the changed versions, and returns the files that are gone although no move or other call explains it.
   * A move beside a job is most likely a person's, so by default it is not kept.
   */
  finish(isJob: boolean, keepsMoves = !isJob): Version[] {
    const changed = new Map(this.#versions.flatMap((version) => (isStill(version) ? [] : [[version.path, version]])));
    const trees = isJob && changed.size === 0 ? [] : this.#roots.map((path) => ({ op: "write", path }) as const);
    const present = this.#store.survey(trees).changes.flatMap(({ found }) => found);
    const old = new Set(this.#versions.map(({ path }) => path));
    const appeared = new Map(present.flatMap(({ path, stats }) => (old.has(path) || isJob ? [] : [[path, stats]])));
    // A version that another call has saved is that call's change, and so is an entry that it has made.
    for (const { call, isUndone } of changed.size + appeared.size > 0 ? history(this.#stateFolder) : []) {
      if (call.id === this.id) break;
      for (const { path, before } of call.unfinished || isUndone ? [] : call.changes) {
        appeared.delete(path);
        for (const kept of before) {
          const own = changed.get(kept.path);
          if (own && isSameStamp(own, kept) && (isJob || !entryAt(own.path))) changed.delete(own.path);
        }
      }
    }
    const missing = [...changed.values()].filter(({ path, kind }) => kind !== "folder" && !entryAt(path));
    const moved = this.#movedAmong(missing, present);
    const changes = [...changed.values()]
      .filter((version) => keepsMoves || !moved.has(version))
      .map((old): KeptChange => ({ op: entryAt(old.path) ? "write" : "delete", path: old.path, before: [old] }))
      .concat(this.#creationsAmong(appeared, moved));
    if (changes.length > 0) {
      this.#store.record({ ...this.#call, ...(isJob && { besideOthers: true }) }, changes);
      this.#store.seal(this.id);
    }
    this.#journal.erase();
    return missing.filter((version) => !moved.has(version));
  }

  /** An entry that is older than the command has come from elsewhere, and stays unless its old place is known. */
  #creationsAmong(appeared: ReadonlyMap<string, Stats>, moved: ReadonlySet<Version>): KeptChange[] {
    const isUnsure = Date.now() - this.time > ACTS_WITHIN_MS || undefined;
    const movedKeys = new Set(Array.from(moved, moveKey));
    return [...appeared]
      .filter(
        ([, stats]) => (stats.birthtimeMs || stats.mtimeMs) >= this.#fileTime || movedKeys.has(moveKey(stampOf(stats))),
      )
      .map(([path]) => ({ op: "write", path, before: [], isUnsure }));
  }

  /** A move keeps a file's stamp. Each file that has arrived somewhere accounts for one. */
  #movedAmong(missing: readonly Version[], present: readonly Found[]): Set<Version> {
    if (missing.length === 0) return new Set();
    const before = new Map(this.#versions.map((version) => [version.path, moveKey(version)]));
    const arrived = new Map<string, string[]>();
    for (const { path, stats } of present) {
      const key = moveKey(stampOf(stats));
      if (before.get(path) !== key) fileUnder(arrived, key, path);
    }
    return new Set(missing.filter((version) => arrived.get(moveKey(version))?.pop()));
  }
}

function isStill(version: Version): boolean {
  const now = entryAt(version.path);
  return now !== undefined && isSameStamp(stampOf(now), version);
}
