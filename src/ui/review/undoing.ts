import { redact } from "../../core/audit/redact.ts";
import type { Pipeline } from "../../core/gate/pipeline.ts";
import { messageOf, unlessThrown, WouldOverwrite } from "../../core/model/errors.ts";
import { PERSON, type RecordDetails } from "../../core/model/record.ts";
import { plural, some } from "../../core/model/text.ts";
import { type Environment, stateFolder } from "../../core/os/places.ts";
import { newRecordId } from "../../core/state/ids.ts";
import { belongsTo, history } from "../../core/undo/history.ts";
import type { KeptCall } from "../../core/undo/kept.ts";
import { withProjectLock } from "../../core/undo/lock.ts";
import { planUndo, type UndoStep, withoutNewerWork } from "../../core/undo/plan.ts";
import { changesOf, restoreUnchecked } from "../../core/undo/restore.ts";
import { digestOfShown, refuseUnlessShown, withAllBelow } from "../../core/undo/shown.ts";
import { UndoStore } from "../../core/undo/store.ts";
import { asPerson, recordAct } from "./person.ts";
import { objectsOf } from "./session-work.ts";
import type { LeftFile, UndoTarget } from "./shapes.ts";
import { planFor, type TargetPlan } from "./undo-plans.ts";

const PATHS_LISTED = 5;

/** A call that undo has kept, without the contents. */
export interface Undoable extends Omit<KeptCall, "changes" | "seal" | "fileTime"> {
  readonly isUndone: boolean;
  /** How many files it deleted, overwrote or created, and the first few paths. */
  readonly files: number;
  readonly paths: readonly string[];
}

export interface UndoPreview {
  /** A session is shown as one call, with its name for an id. */
  readonly call: Undoable;
  readonly steps: readonly Pick<UndoStep, "action" | "path" | "isNewer">[];
  readonly lost: readonly string[];
  /** What stays although the steps are taken. After an undo, that includes the newer work that was kept. */
  readonly left: readonly LeftFile[];
  /** Why some of what the steps replace could not be brought back again. */
  readonly loss?: string | undefined;
  /** Stands for the steps, and for the versions of the newer work among them. */
  readonly shown: string;
}

export interface UndoOptions {
  /** How to treat work that came after the call. By default nothing at all is undone. */
  readonly newer?: "refuse" | "keep" | "overwrite";
  /** From the preview that a person saw. If it no longer holds, nothing is undone. To overwrite needs it. */
  readonly shown?: string | undefined;
  readonly policy?: string | undefined;
}

/** A person's undo actions. The CLI and the console both use this. */
export class Undoing {
  readonly #env: Environment;
  readonly #state: string;

  constructor(env: Environment) {
    this.#env = env;
    this.#state = stateFolder(env);
  }

  /** Newest first: the calls that destroyed something in the project around `folder`, or in any project, and undos. */
  list({ folder, count }: { folder?: string; count: number }): Undoable[] {
    const found: Undoable[] = [];
    for (const { call, isUndone } of history(this.#state)) {
      if (folder !== undefined && !belongsTo(call, folder)) continue;
      // Ambit's own taking back of a call says nothing unless it replaced a file.
      const isTelling = call.undoes ? call.agent === PERSON || countReplaced(call) > 0 : hasOldVersion(call);
      if (isTelling) found.push(undoableOf(call, isUndone));
      if (found.length >= count) break;
    }
    return found;
  }

  /** The latest call around `folder` whose loss still stands. Undos are passed over, so each goes one step further back. */
  async latest(folder: string): Promise<string | undefined> {
    for (const past of history(this.#state)) {
      const { call, isUndone } = past;
      if (isUndone || call.undoes || !belongsTo(call, folder) || !hasOldVersion(call)) continue;
      const { steps, lost } = planUndo(this.#state, past);
      if (lost.length > 0 || steps.some(({ action }) => action !== "remove")) return call.id;
    }
    return undefined;
  }

  /** A target that is a text is a call's id. */
  async preview(target: string | UndoTarget, { policy }: Pick<UndoOptions, "policy"> = {}): Promise<UndoPreview> {
    const plan = planFor(this.#state, target);
    return this.#withStore(plan.call.project, policy, (store) => previewOf(plan, store));
  }

  /** Gives the steps that were taken, and the id under which they can be undone in turn. */
  async undo(target: string | UndoTarget, options: UndoOptions = {}): Promise<UndoPreview & { id?: string }> {
    const { newer = "refuse", shown, policy } = options;
    const { project, session } = planFor(this.#state, target).call;
    return this.#withStore(project, policy, (store, pipeline) =>
      withProjectLock(this.#state, project, () => {
        const plan = planFor(this.#state, target);
        const preview = previewOf(plan, store);
        if (shown !== undefined || newer === "overwrite") refuseUnlessShown(shown, preview.shown);
        const steps = stepsToTake(plan, newer);
        const done = { ...preview, steps: steps.map(withoutVersion), left: [...keptBack(plan, steps), ...plan.left] };
        if (steps.length === 0) return done;
        const loss = newer === "keep" ? store.survey(changesOf(steps)).loss : preview.loss;
        if (loss && newer !== "overwrite")
          throw new WouldOverwrite(`The undo would itself replace files. ${loss}`, { hint: "Go ahead with --force." });

        const [id, undoes, command, calls] = [newRecordId(), plan.call.id, preview.call.summary, plan.undoneBy(steps)];
        const path = steps.length === 1 ? (steps[0]?.path ?? project) : project;
        const act = { id, op: "write", target: path, rule: "undo", result: "confirmed" } as const;
        // It is on record before it acts, but only its ending lists the calls as undone: it may fail, or be killed.
        const record = (details: RecordDetails): void =>
          recordAct(pipeline, plan.call, { ...act, details: { undoes, calls: [], command, ...details } });
        record({ reason: `Takes back ${plural(steps.length, "change")} of: ${command}` });
        const label = {
          id,
          agent: PERSON,
          session,
          summary: calls ? `undo ${command}` : `undo ${undoes}: ${command}`,
          undoes,
          calls,
        };
        try {
          restoreUnchecked(steps, objectsOf(this.#state, project), store, label);
        } catch (error) {
          unlessThrown(() => record({ outcome: { error: messageOf(error) } }));
          throw error;
        }
        record({ calls: calls ?? [undoes], outcome: { undone: steps.length } });
        return { ...done, id };
      }),
    );
  }

  /** The call's guard may have had a policy of its own, so the one that is found now may be of a wider project. */
  #withStore<T>(
    project: string,
    policy: string | undefined,
    work: (store: UndoStore, pipeline: Pipeline) => T | Promise<T>,
  ): Promise<T> {
    return asPerson({ env: this.#env, project, policy }, async (pipeline) => {
      const store = new UndoStore(this.#state, pipeline.policy, project);
      try {
        return await work(store, pipeline);
      } finally {
        store.close();
      }
    });
  }
}

function newerPathsIn(steps: readonly UndoStep[]): string[] {
  return steps.flatMap(({ path, isNewer }) => (isNewer ? path : []));
}

/** The newer work that a force would overwrite. A folder that gives way to a file goes with all that is in it. */
function overwrittenBy(steps: readonly UndoStep[]): string[] {
  return steps.flatMap(({ path, version, isNewer }) => {
    if (!isNewer) return [];
    return version?.kind === "folder" ? path : withAllBelow(path);
  });
}

function stepsToTake({ steps }: TargetPlan, newer: UndoOptions["newer"]): readonly UndoStep[] {
  const newerPaths = newerPathsIn(steps);
  if (newerPaths.length === 0 || newer === "overwrite") return steps;
  if (newer === "keep") return withoutNewerWork(steps);
  throw new WouldOverwrite(`Nothing was undone, because it would overwrite newer work in ${some(newerPaths)}.`, {
    hint: "Restore the rest with --keep-newer, or overwrite with --force, which can be undone.",
  });
}

function keptBack({ steps }: TargetPlan, taken: readonly UndoStep[]): LeftFile[] {
  const isTaken = new Set(taken);
  return steps
    .filter((step) => !isTaken.has(step))
    .map(({ path, isNewer }) => ({ path, why: isNewer ? "changed since, or in use" : "newer work is in the way" }));
}

function hasOldVersion({ changes }: KeptCall): boolean {
  return changes.some(({ before }) => before.length > 0);
}

function countReplaced({ changes }: KeptCall): number {
  return changes.flatMap(({ before }) => before).filter(({ kind }) => kind !== "folder").length;
}

function undoableOf(call: KeptCall, isUndone: boolean): Undoable {
  const { changes, seal, fileTime: _, ...label } = call;
  const created = changes.filter(
    ({ op, before, isParent }, index) =>
      op === "write" && before.length === 0 && !isParent && seal?.left[index]?.kind !== "folder",
  );
  const files = countReplaced(call) + created.length;
  // An earlier release stored commands as they were.
  return {
    ...label,
    summary: redact(label.summary),
    isUndone,
    files,
    paths: changes.slice(0, PATHS_LISTED).map(({ path }) => path),
  };
}

function withoutVersion({ version: _, ...step }: UndoStep): UndoPreview["steps"][number] {
  return step;
}

function previewOf({ call, isUndone, steps: planned, lost, left }: TargetPlan, store: UndoStore): UndoPreview {
  const [steps, { loss }] = [planned.map(withoutVersion), store.survey(changesOf(planned))];
  const shown = digestOfShown([steps, loss], overwrittenBy(planned));
  return { call: undoableOf(call, isUndone), steps, lost, left, loss, shown };
}
