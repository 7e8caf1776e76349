import { dirname } from "node:path";
import type { Call } from "../model/call.ts";
import type { Effect } from "../model/effect.ts";
import { removeTree } from "../system/entries.ts";
import type { IntendedChange, Survey } from "../undo/survey.ts";
import { type Change, entriesPut, listChanges, removes, type Staged } from "./changes.ts";
import { type Claim, claimsOf } from "./claims.ts";
import { wasOnlyRefreshed } from "./git/index-file.ts";
import { applyJournal } from "./journal.ts";
import type { RunFacts, StagePipeline } from "./run.ts";
import type { StoredStage } from "./stage.ts";
import { changedSince, stepsFor } from "./steps.ts";

const GIT_INDEX = /\/\.git\/(.+\/)?index$|\/worktrees\/[^/]+\/index$/;

/** What applying a stage would do to the real tree as it is now. To apply, make it under the project's lock. */
export class StagePlan {
  /** Paths that the run changed and that somebody else has changed since it began. */
  conflicts: readonly string[];
  readonly dropped: readonly string[];
  changes: readonly Change[];
  claims: readonly Claim[];
  readonly #stage: StoredStage;
  readonly #run: RunFacts;
  readonly #pipeline: StagePipeline;
  /** Entries of new folders that are left out. */
  #unwanted: readonly Staged[] = [];
  #survey: Survey | undefined;
  readonly #made = Date.now();

  constructor(stage: StoredStage, run: RunFacts, pipeline: StagePipeline) {
    this.#stage = stage;
    this.#run = run;
    this.#pipeline = pipeline;
    const { changes, dropped } = listChanges(stage.layers, run.ignore);
    this.dropped = dropped;
    this.changes = changes.filter((change) => !this.#isNeedless(change, changes));
    this.conflicts = this.changes.flatMap((change) => this.#conflictOf(change) ?? []);
    this.claims = claimsOf(this.changes, stage, run, pipeline);
  }

  /** Such a stage is never put to `confirm`: whoever settles it must be able to see both versions. */
  get needsReview(): boolean {
    return this.conflicts.length > 0 || this.claims.some((claim) => claim.needsReview);
  }

  /** The whole stage as one call. */
  call(): Call {
    const ask = (target: string, why: string): Effect => ({ op: "unknown", target, why, alwaysAsk: true });
    const { loss } = this.#surveyed();
    const effects = [
      ...this.conflicts.map((path) => ask(path, "Somebody else changed it after the command began.")),
      ...this.claims.map(({ effect }) => effect),
      ...(loss ? [ask(this.#stage.project, loss)] : []),
    ];
    // The record is headed by what a person would look for first.
    const { policy } = this.#pipeline;
    const destroys = effects.some(
      ({ op, target }) => op === "delete" && policy.path(op, target, true).verdict !== "allow",
    );
    return { op: destroys ? "delete" : "write", target: this.#stage.project, effects };
  }

  /** Leaves some paths out, with all below them. */
  leaveOut(paths: ReadonlySet<string>): void {
    const stays = (path: string): boolean => !paths.has(path) && (path === "/" || stays(dirname(path)));
    this.changes = this.changes.filter(({ path }) => stays(path));
    this.claims = this.claims.filter((claim) => claim.paths.every(stays));
    this.conflicts = this.conflicts.filter(stays);
    this.#survey = undefined;
    this.#unwanted = [...entriesPut(this.changes)].filter(({ path }) => paths.has(path));
  }

  keep(): void {
    const { undo, agent, session } = this.#pipeline;
    undo.keep({ id: this.#run.callId, agent, session, summary: this.#run.summary }, this.#surveyed());
    const staged = new Map(this.changes.map((change) => [change.path, "staged" in change ? change.staged : undefined]));
    undo.sealAhead(this.#run.callId, (path) => staged.get(path));
  }

  /** Call `keep` first. Gives the paths that somebody else saved in the last moment. */
  apply(): string[] {
    const { undo, stateFolder } = this.#pipeline;
    const { id, project, folder } = this.#stage;
    const { callId } = this.#run;
    const steps = stepsFor(this.changes, (path) => (undo.scope.isRegenerable(path) ? undefined : this.#made + 1));
    for (const { staged } of this.#unwanted) removeTree(staged);
    const overtaken = applyJournal(stateFolder, { id, callId, project, folder, steps });
    if (overtaken.length === 0) undo.seal(callId);
    return overtaken;
  }

  #surveyed(): Survey {
    this.#survey ??= this.#pipeline.undo.survey(this.#intended());
    return this.#survey;
  }

  #intended(): IntendedChange[] {
    return this.changes
      .filter(({ kind }) => kind !== "touch")
      .map((change) => ({
        op: removes(change) ? "delete" : "write",
        path: change.path,
        alone: change.kind === "mode",
      }));
  }

  /** Changes that carry no content, and so are never worth holding a stage for. */
  #isNeedless(change: Change, all: readonly Change[]): boolean {
    const { kind, path, was } = change;
    const isOvertaken = was !== undefined && was.ctimeMs > this.#stage.started;
    if (kind === "touch") return isOvertaken || this.#pipeline.policy.path("write", path, false).verdict !== "allow";
    // A lone change of the index by a command that does not write to git is the refresh of `git status`.
    if (!isOvertaken || this.#stage.git.writes || !GIT_INDEX.test(path)) return false;
    return !all.some((other) => other !== change && other.kind !== "touch" && other.path.includes("/.git/"));
  }

  /** In a folder that can be made again, such as a cache, the last writer wins. */
  #conflictOf({ kind, path, was }: Change): string | undefined {
    if (!was || kind === "mode" || kind === "touch" || this.#pipeline.undo.scope.isRegenerable(path)) return undefined;
    const { started, project, folder } = this.#stage;
    const changed = changedSince(path, started);
    return changed && !wasOnlyRefreshed(path, project, folder) ? changed : undefined;
  }
}
