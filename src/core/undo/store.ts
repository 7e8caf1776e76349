import { existsSync, type Stats } from "node:fs";
import { dirname } from "node:path";
import { shorten } from "../model/text.ts";
import { entryAt } from "../os/entries.ts";
import { onDisk } from "../os/file-name.ts";
import { stateIdentity } from "../os/identity.ts";
import type { Policy } from "../policy/policy.ts";
import { SteadyClock } from "./clock.ts";
import { JournalWriter, type Line } from "./journal.ts";
import {
  type CallLabel,
  type Content,
  inlineContentOf,
  type KeptChange,
  type Stamp,
  stampOf,
  versionsOf,
} from "./kept.ts";
import { Objects } from "./objects.ts";
import { account, type Limits, limitsOf, OUTPUT_MARK, projectStoreOf, sizeOnDisk } from "./project-store.ts";
import { promiseOf } from "./promised.ts";
import { Results } from "./results.ts";
import { UndoScope } from "./scope.ts";
import { type Found, type IntendedChange, type Survey, surveyOf, whyUnreadable } from "./survey.ts";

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

interface Unsealed {
  readonly paths: readonly string[];
  /** The paths below which every entry is the call's work. */
  readonly trees: ReadonlySet<string>;
  readonly journal: JournalWriter;
}

/** Saves the files that calls are about to delete or overwrite. `plan.ts` and `restore.ts` restore them. */
export class UndoStore {
  readonly folder: string;
  readonly objects: Objects;
  readonly limits: Limits;
  readonly results = new Results(this);
  readonly #project: string;
  readonly #policy: Policy;
  readonly #clock: SteadyClock;
  readonly #journal: JournalWriter;
  /** For calls that change only build output. Their lines can be long, and expire with that output. */
  readonly #outputJournal: JournalWriter;
  readonly #unsealed = new Map<string, Unsealed>();
  #scope: UndoScope | undefined;
  #uncounted = 0;
  #nextCount = 0;

  constructor(stateFolder: string, policy: Policy, project = policy.project) {
    this.#project = project;
    this.folder = projectStoreOf(stateFolder, project);
    this.objects = new Objects(this.folder, (bytes) => {
      this.#uncounted += bytes;
    });
    this.#policy = policy;
    this.limits = limitsOf(policy.settings.undo);
    this.#clock = new SteadyClock(this.folder);
    this.#outputJournal = new JournalWriter(this.folder, this.limits.bytes / STEPS, OUTPUT_MARK);
    this.#journal = new JournalWriter(this.folder, this.limits.bytes / STEPS);
  }

  get scope(): UndoScope {
    this.#scope ??= new UndoScope(this.#policy);
    return this.#scope;
  }

  survey(changes: readonly IntendedChange[]): Survey {
    return surveyOf(changes, this.scope, this.limits.callBytes);
  }

  /** Copies large files without stalling the process. Mostly there are none. Survey again afterwards. */
  copyAhead({ changes }: Survey): Promise<Copies> | undefined {
    const large = changes.flatMap(({ found }) => found.filter(({ stats }) => stats.size > STALLS_BYTES));
    return large.length > 0 ? this.#copyEach(large) : undefined;
  }

  /** Call this before the call acts. The survey's `loss` is not saved: a person has approved it. */
  keep(call: CallLabel, { changes }: Survey, copies: Copies = {}): void {
    if (!call.undoes && changes.every(({ op, found }) => op === "delete" && found.length === 0)) return;
    let inlineRoom = INLINE_BYTES;
    const contentOf = (path: string, stats: Stats): Content => {
      if (stats.size > inlineRoom) return { object: this.objectOf(path, stats, copies) };
      inlineRoom -= stats.size;
      return inlineContentOf(path, stats.size);
    };
    const kept = changes.flatMap((change): KeptChange[] => {
      const { op, path, movedTo, found } = change;
      const before = versionsOf(found, contentOf);
      // An entry that could not be kept must not pass for one that the call created.
      if (before.length === 0 && entryAt(path)) return [];
      return [{ op, path, before, movedTo, ...promiseOf(change, this.results) }];
    });
    if (!call.undoes && kept.length === 0) return;
    const parents = missingParentsOf(kept).map(
      (path): KeptChange => ({ op: "write", path, before: [], isParent: true }),
    );
    // A folder whose new entries are listed one by one stands only for itself.
    const listed = new Set(changes.map(({ path }) => dirname(path)));
    for (const { path, found } of changes) if (found.length > 0) listed.delete(path);
    const trees = changes.flatMap(({ path, alone }) => (alone || listed.has(path) ? [] : path));
    this.#record(call, [...kept, ...parents], trees);
  }

  /** Records how a call left its files, so that any other state found there later is known to be newer work. */
  seal(id: string, look: (path: string) => Stats | undefined = entryAt): void {
    const call = this.#unsealed.get(id);
    if (!call) return;
    const { trees } = call;
    const below: Record<string, Stamp> = {};
    const left = call.paths.map((path) => {
      const stats = look(path);
      if (stats?.isDirectory() && trees.has(path)) {
        this.scope.visit("write", path, (entry, inner) => {
          if (entry !== path) below[entry] = stampOf(inner);
          return !inner.isDirectory() || !whyUnreadable(entry, inner);
        });
      }
      return stats ? this.results.ofFile(path, stats) : null;
    });
    this.#unsealed.delete(id);
    this.append(call.journal, { sealed: id, seal: { time: Date.now(), left, below } });
  }

  /** Adds to the record of a call. */
  append(journal: JournalWriter, line: Line): void {
    this.#uncounted += journal.append(line);
    this.#count();
  }

  close(): void {
    this.#journal.close();
    this.#outputJournal.close();
  }

  /** The name of the object with a file's content, which is stored now unless it is among `copies`. */
  objectOf(path: string, stats: Stats, copies: Copies): string {
    const copy = copies[stateIdentity(stats)];
    return copy && this.objects.renew(copy) ? copy : this.objects.add(path, stats.size, this.scope.isOutput(path));
  }

  /** A folder among `changes` stands only for itself: what the call made in it must be listed too. */
  record(call: CallLabel, changes: readonly KeptChange[], journal?: JournalWriter): void {
    this.#record(call, changes, [], journal);
  }

  #record(call: CallLabel, changes: readonly KeptChange[], trees: readonly string[], own?: JournalWriter): void {
    const paths = changes.map(({ path }) => path);
    const isOutput = paths.length > 0 && paths.every((path) => this.scope.isOutput(path));
    const journal = own ?? (isOutput ? this.#outputJournal : this.#journal);
    const summary = shorten(call.summary, 500);
    const rest = { summary, time: Date.now(), fileTime: this.#clock.fileTime(), project: this.#project, changes };
    // A spread with more fields after it gives each object a shape of its own, which is slow to make and to write.
    this.#uncounted += journal.append({ call: Object.assign({}, call, rest) });
    this.#unsealed.set(call.id, { paths, trees: new Set(trees), journal });
    if (this.#unsealed.size > MOST_UNSEALED) this.#unsealed.delete(this.#unsealed.keys().next().value ?? "");
    // An undo is counted only when it is sealed, or a sweep could evict the versions that it is about to restore.
    if (!call.undoes) this.#count();
  }

  #count(): void {
    if (this.#uncounted < this.limits.bytes / STEPS && performance.now() < this.#nextCount) return;
    account(this.folder, sizeOnDisk(this.#uncounted), this.limits);
    [this.#uncounted, this.#nextCount] = [0, performance.now() + COUNT_EVERY_MS];
  }

  async #copyEach(files: readonly Found[]): Promise<Copies> {
    const copies: Record<string, string> = {};
    for (const { path, stats } of files) {
      // `keep` tries again, and reports a failure.
      const name = await this.objects.addIfNew(path, stats.size, this.scope.isOutput(path)).catch(() => undefined);
      if (name) copies[stateIdentity(stats)] = name;
    }
    return copies;
  }
}

/** `existsSync` is the quicker, but takes a dangling link for nothing. */
function isMissing(path: string): boolean {
  return !existsSync(onDisk(path)) && !entryAt(path);
}

/** A host's tool makes the folders above a new file without saying so. */
function missingParentsOf(changes: readonly KeptChange[]): string[] {
  const [seen, missing] = [new Set(changes.map(({ path }) => path)), [] as string[]];
  for (const { op, path, before } of changes) {
    if (op !== "write" || before.length > 0) continue;
    for (let folder = dirname(path); !seen.has(folder) && isMissing(folder); folder = dirname(folder)) {
      seen.add(folder);
      missing.push(folder);
    }
  }
  return missing;
}
