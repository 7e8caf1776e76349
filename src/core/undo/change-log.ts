import type { Stats } from "node:fs";
import { locateInGit } from "../git/folder.ts";
import { JournalWriter } from "./journal.ts";
import { type CallLabel, type Content, inlineContentOf, type Left, versionOf } from "./kept.ts";
import { sizeOnDisk } from "./project-store.ts";
import type { UndoStore } from "./store.ts";
import { MOST_ENTRIES, tooLarge, tooMany, whyUnreadable } from "./survey.ts";

/** A call's first bytes are stored inline in the journal, as are git's small files, which are mostly dropped soon. */
const [INLINE_BYTES, INLINE_GIT_FILE] = [16_384, 1_000_000];
/** A file of its own for each small version would cost more than the change itself. */
const LARGEST_PACKED = 65_536;

/** The undo record of a call whose changes become known one by one. Each old version is on disk before it changes. */
export class ChangeLog {
  readonly #store: UndoStore;
  readonly #label: CallLabel;
  readonly #logged = new Set<string>();
  /** The final stamps. Until something is destroyed or the call ends, they are buffered here and there is no record. */
  readonly #left = new Map<string, Left | null>();
  #journal: JournalWriter | undefined;
  #bytes = { all: 0, work: 0, inline: 0 };
  #count = 0;
  #isWorthKeeping = false;

  constructor(store: UndoStore, label: CallLabel) {
    this.#store = store;
    this.#label = label;
  }

  get id(): string {
    return this.#label.id;
  }

  has(path: string): boolean {
    return this.#logged.has(path);
  }

  /** The reason if an entry cannot be saved. Cache files do not use up the room for a person's files. */
  lossOf(path: string, stats: Stats): string | undefined {
    const { limits, scope } = this.#store;
    if (this.#count >= MOST_ENTRIES) return tooMany(path);
    if (!stats.isFile()) return undefined;
    const isOver = (used: number): boolean => used + sizeOnDisk(stats.size) > limits.callBytes;
    const isLost = isOver(this.#bytes.all) && (isOver(this.#bytes.work) || scope.isDispensable(path, stats));
    return isLost ? tooLarge(path, limits.callBytes) : whyUnreadable(path, stats);
  }

  /** Saves an old version. `readable` is a path to read it by, and `object` a copy that already exists. */
  keep(path: string, readable: string, stats: Stats, object?: string): void {
    const isOutput = this.#store.scope.isOutput(path);
    const isInGit = locateInGit(path) !== undefined;
    const contentOf = (): Content => {
      if (object) return { object };
      if (isInGit && stats.size <= INLINE_GIT_FILE && !path.includes("/objects/"))
        return inlineContentOf(readable, stats.size);
      if (stats.size > LARGEST_PACKED) return { object: this.#store.objects.add(readable, stats.size, isOutput) };
      this.#bytes.inline += stats.size;
      return this.#bytes.inline <= INLINE_BYTES
        ? inlineContentOf(readable, stats.size)
        : this.#store.objects.pack(readable, stats.size, isOutput);
    };
    const version = versionOf({ path, stats }, contentOf);
    this.#store.append(this.open(), { of: this.#label.id, before: version });
    this.#logged.add(path);
    this.#isWorthKeeping ||= !isInGit;
    this.#count++;
    const size = stats.isFile() ? sizeOnDisk(stats.size) : 0;
    this.#bytes.all += size;
    if (!isOutput || !this.#store.scope.isDispensable(path, stats)) this.#bytes.work += size;
  }

  /** Logs how the call left an entry, so that any other state found there later is known to be newer work. */
  left(path: string, stats: Stats | undefined): void {
    this.#logged.add(path);
    this.#left.set(path, stats ? this.#store.results.ofFile(path, stats) : null);
    this.#isWorthKeeping ||= stats !== undefined && !locateInGit(path);
  }

  /** Whether any old version is saved. */
  get hasVersions(): boolean {
    return this.#count > 0;
  }

  /** Writes the record of a call that has only created entries. */
  complete(): void {
    if (this.#isWorthKeeping) this.open();
    this.flush();
  }

  flush(): void {
    if (!this.#journal || this.#left.size === 0) return;
    this.#store.append(this.#journal, { of: this.#label.id, left: [...this.#left] });
    this.#left.clear();
  }

  /** Closes the file that a `flush` after `close` has opened. */
  release(): void {
    this.#journal?.close();
  }

  /** Begins the record, if it has not begun. */
  open(): JournalWriter {
    if (this.#journal) return this.#journal;
    const journal = new JournalWriter(this.#store.folder, Number.POSITIVE_INFINITY);
    this.#store.record(this.#label, [], journal);
    this.#journal = journal;
    return journal;
  }

  /** Returns the record's id, if any. A record of only git's files is dropped, unless the call `mayBeTakenBack`. */
  close(mayBeTakenBack: boolean): string | undefined {
    const stays = this.#journal !== undefined && (this.#isWorthKeeping || mayBeTakenBack);
    this.#store.objects.closePacks();
    if (stays) this.#journal?.close();
    else this.#journal?.erase();
    return stays ? this.#label.id : undefined;
  }
}
