import { accessSync, constants, type Stats } from "node:fs";
import { AmbitError, codeOf, LimitError, messageOf } from "../model/errors.ts";
import { shorten } from "../model/text.ts";
import type { Policy } from "../policy/policy.ts";
import { chunksOf, entryAt } from "../system/entries.ts";
import { JournalWriter } from "./journal.ts";
import { type CallLabel, type Content, checksum, identityOf, type KeptChange, stampOf, versionOf } from "./kept.ts";
import { Objects, type Piecewise } from "./objects.ts";
import { isInsideGit, UndoScope } from "./scope.ts";
import { account, type Limits, limitsOf, MEGABYTE, shelfOf, sizeOnDisk } from "./shelf.ts";

/** This much of a call's content goes into the journal, which spares a small edit a digest and a file. */
const INLINE_BYTES = 16_384;
const STALLS_BYTES = 2_000_000;
const MOST_ENTRIES = 200_000;
/** Hooks never seal their calls, so the oldest are forgotten. */
const MOST_UNSEALED = 1000;
/** The store's size is counted, and journal files are cut, in this many steps to the cap. */
const STEPS = 256;
const COUNT_EVERY_MS = 60_000;

export interface IntendedChange {
  readonly op: "write" | "delete";
  /** A real path: a file, a tree, or nothing yet. */
  readonly path: string;
  /** The text that a write will leave, for a caller that cannot `seal`. */
  readonly content?: string;
  /** Only a folder's own mode changes, not what is in it. */
  readonly alone?: boolean;
}

type Found = readonly [path: string, stats: Stats];

/** Keeps what calls are about to delete or overwrite. `plan.ts` and `restore.ts` bring it back. */
export class UndoStore {
  readonly shelf: string;
  readonly objects: Objects;
  readonly #policy: Policy;
  readonly #limits: Limits;
  readonly #journal: JournalWriter;
  readonly #unsealed = new Map<string, readonly string[]>();
  readonly #fetched = new Map<string, string>();
  #scope: UndoScope | undefined;
  #uncounted = 0;
  #countedAt = 0;

  constructor(stateFolder: string, policy: Policy) {
    this.shelf = shelfOf(stateFolder, policy.project);
    this.objects = new Objects(this.shelf);
    this.#policy = policy;
    this.#limits = limitsOf(policy.settings.undo);
    this.#journal = new JournalWriter(this.shelf, this.#limits.bytes / STEPS);
  }

  get scope(): UndoScope {
    this.#scope ??= new UndoScope(this.#policy);
    return this.#scope;
  }

  /** A sentence if these files or trees cannot be kept, so that a person must be asked first. */
  tooLarge(paths: readonly string[]): string | undefined {
    try {
      for (const [path, stats] of this.survey(paths.map((each) => ({ op: "delete", path: each }))).flat()) {
        if (mayBeUnreadable(stats)) accessSync(path, constants.R_OK);
      }
      return undefined;
    } catch (error) {
      return error instanceof LimitError ? error.message : `This could not be undone: ${messageOf(error)}`;
    }
  }

  /** Call it before the call acts. What `tooLarge` objects to is not kept: a person has agreed to lose it. */
  keep(call: CallLabel, changes: readonly IntendedChange[]): void {
    const relevant = changes.filter(({ path }) => !isInsideGit(path) && !this.scope.isRegenerable(path));
    const surveyed = unlessHopeless(() => this.survey(relevant));
    if (!surveyed || (!call.undoes && surveyed.every((found) => found.length === 0))) return;

    const room = { inline: INLINE_BYTES };
    const kept = relevant.flatMap(({ op, path, content }, index): KeptChange[] => {
      const before = (surveyed[index] ?? []).flatMap(
        ([entry, stats]) =>
          unlessHopeless(() => versionOf(entry, stats, () => this.#content(entry, stats, room))) ?? [],
      );
      // An entry that could not be kept must not pass for one that the call created.
      if (before.length === 0 && entryAt(path)) return [];
      return [{ op, path, before, promised: content === undefined ? undefined : checksum(content) }];
    });
    this.record(call, kept);
  }

  /** Copies large files without stalling the process, so that `keep` finds them stored. Mostly there are none. */
  prefetch(changes: readonly IntendedChange[]): Promise<void> | undefined {
    const large = unlessHopeless(() => this.survey(changes))
      ?.flat()
      .filter(([, { size }]) => size > STALLS_BYTES);
    return large?.length ? this.#fetch(large) : undefined;
  }

  /** Notes how a call left its files, so that anything else found there later is known to be newer work. */
  seal(id: string): void {
    this.sealAhead(id, (path) => path);
    this.#unsealed.delete(id);
  }

  /** Seals before a call acts, in case it is killed. `standIn` names the entry that is about to be put at a path. */
  sealAhead(id: string, standIn: (path: string) => string | undefined): void {
    const left = this.#unsealed.get(id)?.map((path) => {
      const entry = standIn(path);
      const stats = entry === undefined ? undefined : entryAt(entry);
      return stats ? stampOf(stats) : null;
    });
    if (left) this.#uncounted += this.#journal.append({ sealed: id, seal: { time: Date.now(), left } });
  }

  close(): void {
    this.#journal.close();
  }

  /** For each change, the entries to keep. Throws `LimitError` as soon as a limit is passed. */
  survey(changes: readonly IntendedChange[]): Found[][] {
    let [bytes, count] = [0, 0];
    return changes.map(({ op, path: root, alone }) => {
      const found: Found[] = [];
      this.scope.visit(op, root, (path, stats) => {
        bytes += stats.isFile() ? sizeOnDisk(stats.size) : 0;
        if (++count > MOST_ENTRIES) throw pastLimit(`${MOST_ENTRIES} files`);
        if (bytes > this.#limits.callBytes) throw pastLimit(`${+(this.#limits.callBytes / MEGABYTE).toFixed(2)} MB`);
        found.push([path, stats]);
        return !alone;
      });
      return found;
    });
  }

  /** Stores a file's content once, and gives the name of its object. */
  addObject(path: string, stats: Stats): string {
    const fetched = this.#fetched.get(identityOf(stats));
    this.#fetched.delete(identityOf(stats));
    if (fetched && this.objects.renew(fetched)) return fetched;
    const work = this.#add(path, stats);
    for (let step = work.next(); ; step = work.next()) if (step.done) return step.value;
  }

  record(call: CallLabel, changes: readonly KeptChange[], journal = this.#journal): void {
    const label = { ...call, summary: shorten(call.summary, 500), time: Date.now(), project: this.#policy.project };
    this.#uncounted += journal.append({ call: { ...label, changes } });
    this.#unsealed.set(
      call.id,
      changes.map(({ path }) => path),
    );
    if (this.#unsealed.size > MOST_UNSEALED) this.#unsealed.delete(this.#unsealed.keys().next().value ?? "");

    if (this.#uncounted < this.#limits.bytes / STEPS && label.time - this.#countedAt < COUNT_EVERY_MS) return;
    account(this.shelf, sizeOnDisk(this.#uncounted), this.#limits);
    [this.#uncounted, this.#countedAt] = [0, label.time];
  }

  async #fetch(files: readonly Found[]): Promise<void> {
    for (const [path, stats] of files) {
      const work = this.#add(path, stats);
      let step = unlessHopeless(() => work.next());
      for (; step && !step.done; step = work.next()) await new Promise((resume) => setImmediate(resume));
      if (step) this.#fetched.set(identityOf(stats), step.value);
    }
  }

  *#add(path: string, { size }: Stats): Piecewise<string> {
    const { name, isNew } = yield* this.objects.add(path, size);
    if (isNew) this.#uncounted += sizeOnDisk(size);
    return name;
  }

  #content(path: string, stats: Stats, room: { inline: number }): Content {
    if (stats.size > room.inline) return { object: this.addObject(path, stats) };
    room.inline -= stats.size;
    return {
      inline: Buffer.concat(Array.from(chunksOf(path, stats.size), (chunk) => Buffer.from(chunk))).toString("base64"),
    };
  }
}

function pastLimit(limit: string): LimitError {
  return new LimitError(`This is more than undo keeps for one call (${limit}), so it could not be undone.`);
}

function mayBeUnreadable(stats: Stats): boolean {
  return stats.isFile() && (stats.uid !== process.getuid?.() || !(stats.mode & 0o400));
}

/** Passes over what `tooLarge` has reported and what has vanished. A full disk still refuses the call. */
export function unlessHopeless<T>(step: () => T): T | undefined {
  try {
    return step();
  } catch (error) {
    if (error instanceof AmbitError || codeOf(error) === "EACCES" || codeOf(error) === "ENOENT") return undefined;
    throw error;
  }
}
