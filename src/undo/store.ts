import { accessSync, constants, readlinkSync, type Stats } from "node:fs";
import { AmbitError, codeOf, LimitError, messageOf } from "../model/errors.ts";
import { shorten } from "../model/text.ts";
import type { Policy } from "../policy/policy.ts";
import { chunksOf, entryAt } from "../system/entries.ts";
import { JournalWriter } from "./journal.ts";
import { type CallLabel, type Content, checksum, type KeptChange, stampOf, type Version } from "./kept.ts";
import { Objects } from "./objects.ts";
import { isInsideGit, UndoScope } from "./scope.ts";
import { account, type Limits, limitsOf, MEGABYTE, shelfOf, sizeOnDisk } from "./shelf.ts";

/** This much of a call's content goes into the journal, which spares a small edit a digest and a file. */
const INLINE_BYTES = 16_384;
const MOST_ENTRIES = 200_000;
/** Hooks never seal their calls, so the oldest are forgotten. */
const MOST_UNSEALED = 1000;
/** The store is counted, and journal files are cut, in this many steps to the cap. */
const STEPS = 256;

export interface IntendedChange {
  readonly op: "write" | "delete";
  /** A real path: a file, a tree, or nothing yet. */
  readonly path: string;
  /** The text that a write will leave, for a caller that cannot `seal`. */
  readonly content?: string;
}

/** Keeps what calls are about to delete or overwrite. `undo/plan.ts` and `undo/restore.ts` bring it back. */
export class UndoStore {
  readonly shelf: string;
  readonly #policy: Policy;
  readonly #limits: Limits;
  readonly #objects: Objects;
  readonly #journal: JournalWriter;
  readonly #unsealed = new Map<string, readonly string[]>();
  #scope: UndoScope | undefined;
  #uncounted = 0;
  #countedAt = 0;

  constructor(stateFolder: string, policy: Policy) {
    this.shelf = shelfOf(stateFolder, policy.project);
    this.#policy = policy;
    this.#limits = limitsOf(policy.settings.undo);
    this.#objects = new Objects(this.shelf);
    this.#journal = new JournalWriter(this.shelf, this.#limits.bytes / STEPS / 8);
  }

  get scope(): UndoScope {
    this.#scope ??= new UndoScope(this.#policy);
    return this.#scope;
  }

  /** A sentence if these files or trees cannot be kept, so that a person must be asked first. */
  tooLarge(paths: readonly string[], op: IntendedChange["op"] = "delete"): string | undefined {
    try {
      for (const entries of this.#survey(paths.map((path) => ({ op, path })))) {
        for (const [path, stats] of entries) if (isClosed(stats)) accessSync(path, constants.R_OK);
      }
      return undefined;
    } catch (error) {
      return error instanceof LimitError ? error.message : `This could not be undone: ${messageOf(error)}`;
    }
  }

  /** Call it before the call acts. What `tooLarge` objects to is not kept: a person has agreed to lose it. */
  keep(call: CallLabel, changes: readonly IntendedChange[]): void {
    const time = performance.timeOrigin + performance.now();
    const relevant = changes.filter(({ path }) => !isInsideGit(path) && !this.scope.isRegenerable(path));
    const surveyed = unlessHopeless(() => this.#survey(relevant));
    if (!surveyed || (!call.undoes && surveyed.every((entries) => entries.length === 0))) return;

    const room = { inline: INLINE_BYTES };
    const kept = relevant.flatMap(({ op, path, content }, index): KeptChange[] => {
      const entries = surveyed[index] ?? [];
      const before = entries.flatMap(([entry, stats]) => unlessHopeless(() => this.#version(entry, stats, room)) ?? []);
      // An entry that could not be kept must not pass for one that the call created.
      if (before.length === 0 && entryAt(path)) return [];
      return [{ op, path, before, promised: content === undefined ? undefined : checksum(content) }];
    });
    const label = { ...call, summary: shorten(call.summary, 500), time, project: this.#policy.project };
    this.#uncounted += this.#journal.append({ call: { ...label, changes: kept } });
    this.#count(time);

    this.#unsealed.set(
      call.id,
      kept.map((change) => change.path),
    );
    if (this.#unsealed.size > MOST_UNSEALED) this.#unsealed.delete(this.#unsealed.keys().next().value ?? "");
  }

  /** Notes how a call left its files, so that anything else found there later is known to be newer work. */
  seal(id: string): void {
    const paths = this.#unsealed.get(id);
    if (!paths) return;
    this.#unsealed.delete(id);
    const left = paths.map(entryAt).map((stats) => (stats ? stampOf(stats) : null));
    const time = performance.timeOrigin + performance.now();
    this.#uncounted += this.#journal.append({ sealed: id, seal: { time, left } });
  }

  close(): void {
    this.#journal.close();
  }

  /** For each change, the entries to keep. Stops as soon as a limit is passed. */
  #survey(changes: readonly IntendedChange[]): [string, Stats][][] {
    let [bytes, count] = [0, 0];
    return changes.map(({ op, path: root }) => {
      const entries: [string, Stats][] = [];
      this.scope.visit(op, root, (path, stats) => {
        bytes += stats.isFile() ? stats.size : 0;
        if (++count > MOST_ENTRIES) throw pastLimit(`${MOST_ENTRIES} files`);
        if (bytes > this.#limits.callBytes) throw pastLimit(`${this.#limits.callBytes / MEGABYTE} MB`);
        entries.push([path, stats]);
      });
      return entries;
    });
  }

  #version(path: string, stats: Stats, room: { inline: number }): Version {
    const version = { path, ...stampOf(stats) };
    if (stats.isFile()) return { ...version, content: this.#content(path, stats.size, room) };
    return stats.isSymbolicLink() ? { ...version, link: readlinkSync(path) } : version;
  }

  #content(path: string, size: number, room: { inline: number }): Content {
    if (size <= room.inline) {
      room.inline -= size;
      return { inline: Buffer.concat([...chunksOf(path, size)]).toString("base64") };
    }
    const { digest, isNew } = this.#objects.add(path, size);
    if (isNew) this.#uncounted += sizeOnDisk(size);
    return { object: digest };
  }

  #count(callTime: number): void {
    if (this.#uncounted < this.#limits.bytes / STEPS && callTime - this.#countedAt < 60_000) return;
    // The clock of file times lags by up to a tick.
    account(this.shelf, sizeOnDisk(this.#uncounted), this.#limits, callTime - 10);
    [this.#uncounted, this.#countedAt] = [0, callTime];
  }
}

function pastLimit(limit: string): LimitError {
  return new LimitError(`This is more than undo keeps for one call (${limit}), so it could not be undone.`);
}

/** Whether it is in doubt that this user can read a file. */
function isClosed(stats: Stats): boolean {
  return stats.isFile() && (stats.uid !== process.getuid?.() || !(stats.mode & 0o400));
}

/** Passes over what `tooLarge` has reported and what has vanished. A full disk still refuses the call. */
function unlessHopeless<T>(step: () => T): T | undefined {
  try {
    return step();
  } catch (error) {
    if (error instanceof AmbitError || codeOf(error) === "EACCES" || codeOf(error) === "ENOENT") return undefined;
    throw error;
  }
}
