import { redact } from "../../core/audit/redact.ts";
import { AmbitError, WouldOverwrite } from "../../core/model/errors.ts";
import { PERSON } from "../../core/model/record.ts";
import { plural, printable, some } from "../../core/model/text.ts";
import { type Environment, stateFolder } from "../../core/os/places.ts";
import { newRecordId } from "../../core/state/ids.ts";
import { belongsTo, history } from "../../core/undo/history.ts";
import type { KeptCall } from "../../core/undo/kept.ts";
import { withProjectLock } from "../../core/undo/lock.ts";
import { Objects } from "../../core/undo/objects.ts";
import { planUndo, type UndoPlan, type UndoStep, withoutNewerWork } from "../../core/undo/plan.ts";
import { projectStoreOf } from "../../core/undo/project-store.ts";
import { changesOf, restoreUnchecked } from "../../core/undo/restore.ts";
import { asPerson } from "./person.ts";

const PATHS_LISTED = 5;

/** A call that undo has kept, without the contents. */
export interface Undoable extends Omit<KeptCall, "changes" | "seal" | "fileTime"> {
  readonly isUndone: boolean;
  /** How many files it deleted or overwrote, and the first few paths. */
  readonly files: number;
  readonly paths: readonly string[];
}

export interface UndoPreview {
  readonly call: Undoable;
  readonly steps: readonly Pick<UndoStep, "action" | "path" | "isNewer">[];
  readonly lost: readonly string[];
}

export interface UndoOptions {
  /** How to treat work that came after the call. By default nothing at all is undone. */
  readonly newer?: "refuse" | "keep" | "overwrite";
  readonly policy?: string;
}

/** A person's undo actions. The CLI and the console both use this. */
export class Undoing {
  readonly #env: Environment;
  readonly #state: string;

  constructor(env: Environment) {
    this.#env = env;
    this.#state = stateFolder(env);
  }

  /** Newest first: the calls of the project around `folder`, or of every project. */
  list({ folder, count }: { folder?: string; count: number }): Undoable[] {
    const found: Undoable[] = [];
    for (const { call, isUndone } of history(this.#state)) {
      const row = folder === undefined || belongsTo(call, folder) ? undoableOf(call, isUndone) : undefined;
      // Ambit's own taking back of a call says nothing unless it replaced a file.
      if (row && !(row.undoes && row.agent !== PERSON && row.files === 0)) found.push(row);
      if (found.length >= count) break;
    }
    return found;
  }

  /** The latest call around `folder` whose loss still stands. Undos are passed over, so each goes one step further back. */
  async latest(folder: string): Promise<string | undefined> {
    for (const past of history(this.#state)) {
      if (past.isUndone || past.call.undoes || !belongsTo(past.call, folder)) continue;
      const { steps, lost } = planUndo(this.#state, past);
      if (lost.length > 0 || steps.some(({ action }) => action !== "remove")) return past.call.id;
    }
    return undefined;
  }

  async preview(id: string): Promise<UndoPreview> {
    return previewOf(this.#plan(id));
  }

  /** Gives the steps that were taken, and the id under which they can be undone in turn. */
  async undo(id: string, { newer = "refuse", policy }: UndoOptions = {}): Promise<UndoPreview & { id?: string }> {
    const { project } = this.#plan(id).call;
    return asPerson({ env: this.#env, project, policy }, (pipeline) =>
      withProjectLock(this.#state, project, () => {
        const plan = this.#plan(id);
        const steps = stepsToTake(plan, newer);
        if (steps.length === 0) return previewOf({ ...plan, steps });
        const { loss } = pipeline.undo.survey(changesOf(steps));
        if (loss && newer !== "overwrite") {
          throw new WouldOverwrite(`The undo would itself replace files. ${loss} Go ahead with --force.`);
        }
        const { agent, session } = pipeline;
        const label = { id: newRecordId(), agent, session, summary: `undo ${id}`, undoes: id };
        const details = { undoes: id, reason: `Took back ${plural(steps.length, "change")} of: ${plan.call.summary}` };
        const target = steps.length === 1 ? (steps[0]?.path ?? project) : project;
        pipeline.record({ id: label.id, op: "write", target, rule: "undo", result: "confirmed", details });
        restoreUnchecked(steps, new Objects(projectStoreOf(this.#state, project)), pipeline.undo, label);
        return { ...previewOf({ ...plan, steps }), id: label.id };
      }),
    );
  }

  #plan(id: string): UndoPlan {
    for (const past of history(this.#state)) if (past.call.id === id) return planUndo(this.#state, past);
    throw new AmbitError(
      `Nothing is kept under the id "${printable(id)}": the call destroyed nothing, or has expired. See: ambit undo --list`,
    );
  }
}

function stepsToTake({ steps }: UndoPlan, newer: UndoOptions["newer"]): readonly UndoStep[] {
  const newerPaths = steps.filter((step) => step.isNewer).map(({ path }) => path);
  if (newerPaths.length === 0 || newer === "overwrite") return steps;
  if (newer === "keep") return withoutNewerWork(steps);
  throw new WouldOverwrite(
    `Nothing was undone, because it would overwrite newer work in ${some(newerPaths)}. ` +
      "Restore the rest with --keep-newer, or overwrite with --force, which can be undone.",
  );
}

function undoableOf({ changes, seal: _, fileTime: __, ...label }: KeptCall, isUndone: boolean): Undoable {
  const files = changes.flatMap(({ before }) => before).filter(({ kind }) => kind !== "folder").length;
  // An earlier release stored commands as they were.
  return {
    ...label,
    summary: redact(label.summary),
    isUndone,
    files,
    paths: changes.slice(0, PATHS_LISTED).map(({ path }) => path),
  };
}

function previewOf({ call, isUndone, steps, lost }: UndoPlan): UndoPreview {
  return { call: undoableOf(call, isUndone), steps: steps.map(({ version: _, ...step }) => step), lost };
}
