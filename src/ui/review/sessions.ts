import { existsSync } from "node:fs";
import { setImmediate as letOthersRun, setTimeout as sleep } from "node:timers/promises";
import { holdingAny } from "../../core/audit/filter.ts";
import { logFiles } from "../../core/audit/layout.ts";
import { isByPerson, isEnding, Sequels } from "../../core/audit/outcome.ts";
import { batchesIn, type StoredRecord } from "../../core/audit/read.ts";
import { redact } from "../../core/audit/redact.ts";
import { AmbitError } from "../../core/model/errors.ts";
import { fileUnder } from "../../core/model/lists.ts";
import type { Outcome } from "../../core/model/outcome.ts";
import { printable } from "../../core/model/text.ts";
import { type Environment, stateFolder } from "../../core/os/places.ts";
import type { Mask } from "../../core/secrets/mask.ts";
import type { Comparison } from "../../core/undo/comparison.ts";
import { UndoScope } from "../../core/undo/scope.ts";
import type { NetChange, SessionWork } from "../../core/undo/session.ts";
import { loadNamedPolicies } from "../../tools/insight/history/in-force.ts";
import { entryOf, openQuestions } from "./entries.ts";
import { diffPageOf, fileChangesOf } from "./file-changes.ts";
import { hostsOf } from "./hosts.ts";
import { asPerson } from "./person.ts";
import { Review, type Waiting } from "./review.ts";
import { addTally, keyOf, SessionIndex, type Tally, tallyOf } from "./session-index.ts";
import { comparisonOf, objectsOf, shownChanges, workOf, workOfOne } from "./session-work.ts";
import type { DiffPage, SessionDetail, SessionList, SessionName, SessionSummary } from "./shapes.ts";

/** The most that a list waits for a log that has never been read. */
const PATIENCE_MS = 250;
/** What is known of a session's changes is used for this long at most. Files change without any record. */
const FRESH_MS = 30_000;
/** A call's files are settled this soon after its last record. */
const SETTLES_MS = 2000;
const UNTROUBLED: readonly Outcome[] = ["allowed", "confirmed", "undone", "part-of-call", "by-person"];

export interface ListOptions {
  readonly project?: string | undefined;
  readonly count: number;
  /** Waits until the whole log has been read. */
  readonly isPatient?: boolean;
}

/** What sessions did. The CLI and the console both use this. */
export class Sessions {
  readonly #env: Environment;
  readonly #state: string;
  readonly #policy: string | undefined;
  readonly #index: SessionIndex;
  readonly #counts = new Map<string, { readonly changes: number; readonly time: number }>();
  /** The changes that were shown last. Their diffs are then asked for one by one. */
  #shown: { readonly key: string; readonly time: number; readonly changes: readonly NetChange[] } | undefined;

  /** `policy` says which files are secrets, in place of each project's own. Those that programs named count too. */
  constructor(env: Environment, policy?: string) {
    this.#policy = policy;
    this.#env = env;
    this.#state = stateFolder(env);
    this.#index = new SessionIndex(this.#state);
  }

  async list({ project, count, isPatient }: ListOptions): Promise<SessionList> {
    const reading = this.#index.catchUp().then(() => false);
    const isReading = await (isPatient ? reading : Promise.race([reading, sleep(PATIENCE_MS, true, { ref: false })]));
    const all = this.#index
      .tallies()
      .filter(({ agents }) => agents.length > 0)
      .sort((a, b) => b.end - a.end);
    const wanted = all.filter((tally) => project === undefined || tally.project === project);
    const [listed, waiting] = [wanted.slice(0, count), await new Review(this.#env).waiting()];
    this.#countChanges(listed);
    const sessions = listed.map((tally) => summaryOf(tally, this.#counts.get(keyOf(tally))?.changes ?? 0, waiting));
    return { sessions, total: wanted.length, projects: [...new Set(all.map((each) => each.project))], isReading };
  }

  async show(name: SessionName): Promise<SessionDetail> {
    const [records, sequels, tallies] = [await this.#recordsOf(name), new Sequels(), new Map<string, Tally>()];
    for (const record of records) {
      sequels.add(record);
      addTally(tallies, tallyOf(record));
    }
    const tally = tallies.get(keyOf(name));
    if (!tally)
      throw new AmbitError(`No session "${printable(name.session)}" is on record in ${printable(name.project)}.`);
    const open = openQuestions(this.#state);
    const entries = records
      .filter((record) => record.session === name.session && !isEnding(record))
      .map((record) => entryOf(record, sequels, open));
    const work = workOfOne(this.#state, name);
    const changes = shownChanges(work);
    this.#shown = { key: keyOf(name), time: Date.now(), changes };
    const { comparisons, mask } = await this.changesOf(name, changes);
    return {
      ...summaryOf(tally, countChanged(work), await new Review(this.#env).waiting()),
      files: mask.inData(fileChangesOf(comparisons)),
      edits: work.calls.map(({ call: { id, time, summary }, isUndone, files }) => {
        return { id, time, summary: redact(summary), files: files.length, isUndone };
      }),
      commands: entries.filter(({ record }) => ["shell", "spawn", "tool"].includes(record.op) && !isByPerson(record)),
      troubles: entries.filter(({ outcome }) => !UNTROUBLED.includes(outcome)),
      answers: entries.filter(({ outcome }) => outcome === "by-person"),
      hosts: hostsOf(entries),
    };
  }

  async diff(name: SessionName, path: string, from = 0): Promise<DiffPage> {
    const { key, time = 0, changes = [] } = this.#shown ?? {};
    const isFresh = key === keyOf(name) && Date.now() - time < FRESH_MS;
    const all = isFresh ? changes : shownChanges(workOfOne(this.#state, name));
    const { comparisons, mask } = await this.changesOf(
      name,
      all.filter((change) => change.path === path),
    );
    return diffPageOf(comparisons, path, from, mask);
  }

  /** A session's net changes, and the mask under which to show them. */
  changesOf(
    name: SessionName,
    changes = shownChanges(workOfOne(this.#state, name)),
  ): Promise<{ comparisons: Comparison[]; mask: Mask }> {
    const objects = objectsOf(this.#state, name.project);
    return asPerson({ env: this.#env, project: name.project, policy: this.#policy }, async (pipeline) => {
      const named = existsSync(name.project) ? await loadNamedPolicies(name.project, { env: this.#env }) : [];
      const scopes = [pipeline.policy, ...named].map((policy) => new UndoScope(policy));
      const comparisons = changes.map((change) => ({
        ...comparisonOf(change, objects),
        isSecret: scopes.some((scope) => scope.isSecret(change.path)),
      }));
      return { comparisons, mask: pipeline.mask("fresh") };
    });
  }

  /**
   * Oldest first, with the project's undos, which an earlier release filed under sessions of their own. Of the files
   * that the index knows, only those that hold the session are read.
   */
  async #recordsOf(name: SessionName): Promise<StoredRecord[]> {
    const filter = {
      ...holdingAny([`"session":${JSON.stringify(name.session)},"op":`, '"undoes":"']),
      passes: ({ session, details }: StoredRecord) =>
        (session === name.session || details.undoes !== undefined) && (details.project ?? "") === name.project,
    };
    const groups: (readonly StoredRecord[])[] = [];
    for (const file of logFiles(this.#state)) {
      const start = this.#index.firstOffset(file, name);
      for (const { records } of batchesIn(this.#state, file, filter, start)) groups.push(records);
      await letOthersRun();
    }
    return groups.flat();
  }

  #countChanges(tallies: readonly Tally[]): void {
    const [time, due] = [Date.now(), new Map<string, string[]>()];
    for (const tally of tallies) {
      const counted = this.#counts.get(keyOf(tally))?.time ?? 0;
      if (counted < tally.latest + SETTLES_MS || time - counted > FRESH_MS)
        fileUnder(due, tally.project, tally.session);
    }
    for (const [project, sessions] of due)
      for (const [session, work] of workOf(this.#state, project, sessions))
        this.#counts.set(keyOf({ session, project }), { changes: countChanged(work), time });
  }
}

function summaryOf({ latest: _, ...tally }: Tally, changes: number, waiting: readonly Waiting[]): SessionSummary {
  return { ...tally, changes, questions: waiting.filter((each) => keyOf(each) === keyOf(tally)).length };
}

function countChanged(work: SessionWork): number {
  return shownChanges(work).filter(({ before, left }) => [before, left].some((side) => side && side.kind !== "folder"))
    .length;
}
