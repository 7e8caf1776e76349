import type { Stats } from "node:fs";
import { shorten } from "../model/text.ts";
import type { Policy } from "../policy/policy.ts";
import { chunksOf, entryAt } from "../system/entries.ts";
import { JournalWriter } from "./journal.ts";
import { type CallLabel, type Content, checksum, identityOf, type KeptChange, stampOf, versionsOf } from "./kept.ts";
import { Objects } from "./objects.ts";
import { UndoScope } from "./scope.ts";
import { account, type Limits, limitsOf, shelfOf, sizeOnDisk } from "./shelf.ts";
import { type Found, type IntendedChange, type Survey, surveyOf } from "./survey.ts";

/** This much of a call's content goes into the journal, which spares a small edit a digest and a file. */
const INLINE_BYTES = 16_384;
/** Copying more than this would stall the process for a time that others notice. */
const STALLS_BYTES = 2_000_000;
/** Hooks never seal their calls, so the oldest are forgotten. */
const MOST_UNSEALED = 1000;
/** The store's size is counted, and journal files are cut, in this many steps to the cap. */
const STEPS = 256;
const COUNT_EVERY_MS = 60_000;

/** The names of objects, by the identity of the files that they were copied from. */
export type Copies = Readonly<Record<string, string>>;

/** Keeps what calls are about to delete or overwrite. `plan.ts` and `restore.ts` bring it back. */
export class UndoStore {
  readonly shelf: string;
  readonly objects: Objects;
  readonly #policy: Policy;
  readonly #limits: Limits;
  readonly #journal: JournalWriter;
  readonly #unsealed = new Map<string, readonly string[]>();
  #scope: UndoScope | undefined;
  #uncounted = 0;
  #countedAt = 0;

  constructor(stateFolder: string, policy: Policy) {
    this.shelf = shelfOf(stateFolder, policy.project);
    this.objects = new Objects(this.shelf, (bytes) => {
      this.#uncounted += bytes;
    });
    this.#policy = policy;
    this.#limits = limitsOf(policy.settings.undo);
    this.#journal = new JournalWriter(this.shelf, this.#limits.bytes / STEPS);
  }

  get scope(): UndoScope {
    this.#scope ??= new UndoScope(this.#policy);
    return this.#scope;
  }

  survey(changes: readonly IntendedChange[]): Survey {
    return surveyOf(changes, this.scope, this.#limits.callBytes);
  }

  /** Copies large files without stalling the process. Mostly there are none. Survey again afterwards. */
  copyAhead({ changes }: Survey): Promise<Copies> | undefined {
    const large = changes.flatMap(({ found }) => found.filter(({ stats }) => stats.size > STALLS_BYTES));
    return large.length > 0 ? this.#copyEach(large) : undefined;
  }

  /** Call it before the call acts. The survey's `loss` is not kept: a person has agreed to it. */
  keep(call: CallLabel, { changes }: Survey, copies: Copies = {}): void {
    if (!call.undoes && changes.every(({ found }) => found.length === 0)) return;
    let inlineRoom = INLINE_BYTES;
    const contentOf = (path: string, stats: Stats): Content => {
      if (stats.size > inlineRoom) return { object: this.objectOf(path, stats, copies) };
      inlineRoom -= stats.size;
      const chunks = Array.from(chunksOf(path, stats.size), (chunk) => Buffer.from(chunk));
      return { inline: Buffer.concat(chunks).toString("base64") };
    };
    const kept = changes.flatMap(({ op, path, content, found }): KeptChange[] => {
      const before = versionsOf(found, contentOf);
      // An entry that could not be kept must not pass for one that the call created.
      if (before.length === 0 && entryAt(path)) return [];
      return [{ op, path, before, promised: content === undefined ? undefined : checksum(content) }];
    });
    this.record(call, kept);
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

  /** The name of the object with a file's content, which is stored now unless it is among `copies`. */
  objectOf(path: string, stats: Stats, copies: Copies): string {
    const copy = copies[identityOf(stats)];
    return copy && this.objects.renew(copy) ? copy : this.objects.add(path, stats.size);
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

  async #copyEach(files: readonly Found[]): Promise<Copies> {
    const copies: Record<string, string> = {};
    for (const { path, stats } of files) {
      // `keep` tries again, and reports a failure.
      const name = await this.objects.addIfNew(path, stats.size).catch(() => undefined);
      if (name) copies[identityOf(stats)] = name;
    }
    return copies;
  }
}
