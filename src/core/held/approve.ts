import { dirname } from "node:path";
import type { Pipeline } from "../gate/pipeline.ts";
import { locateInGit } from "../git/folder.ts";
import { listingOf } from "../git/index-file.ts";
import type { Call } from "../model/call.ts";
import type { Effect } from "../model/effect.ts";
import { AmbitError, WouldOverwrite } from "../model/errors.ts";
import type { AdmitOptions } from "../model/gate.ts";
import { isAtOrBelow } from "../model/paths.ts";
import { some } from "../model/text.ts";
import { entryAt, namesIn } from "../os/entries.ts";
import { fileIdentity } from "../os/identity.ts";
import { filesOpenForWriting } from "../os/open-files.ts";
import { newRecordId } from "../state/ids.ts";
import { isSameStamp, stampOf } from "../undo/kept.ts";
import { withProjectLock } from "../undo/lock.ts";
import type { UndoStep } from "../undo/plan.ts";
import { restoreUnchecked } from "../undo/restore.ts";
import { digestOfShown, refuseUnlessShown, withAllBelow } from "../undo/shown.ts";
import { onCurrentConfig, refuseChangedHooks } from "./hook-setup.ts";
import { contentsOf, dropHeld, findHeld, type HeldCall, type HeldChange, markBegun, wasBegun } from "./store.ts";

export interface Applied {
  readonly changes: number;
  /** Paths that the policy denies outright. */
  readonly leftOut: readonly string[];
  /** The undo record from which the replaced versions can be restored. */
  readonly undoId: string;
}

export interface Force {
  /** Overwrite files that have changed since the call was held. */
  readonly force?: boolean | undefined;
  /** From the preview that a person saw. A force covers only the files and versions in it. */
  readonly shown?: string | undefined;
}

interface ApprovalPlan {
  /** Without those at or below a path that is `denied`. */
  readonly changes: readonly HeldChange[];
  readonly denied: readonly string[];
  readonly conflicts: readonly string[];
  readonly shown: string;
}

/** What approving a held call would do now. It is judged again, and denied changes are never applied. */
export function planApproval(held: HeldCall, pipeline: Pipeline): ApprovalPlan {
  const isDenied = ({ effect, tiedTo = [] }: HeldChange): boolean =>
    effect !== undefined &&
    pipeline.check(callOf(held.project, [effect, ...tiedTo]), { resolved: true }).verdict === "deny";
  const denied = new Set(held.changes.filter(isDenied).map(({ path }) => path));
  const changes = held.changes.filter(({ path }) => !isAtOrBelow(path, denied)).map(onCurrentConfig);
  const conflicts = conflictsIn(changes, wasBegun(pipeline.stateFolder, held.id));
  const shown = digestOfShown(held.id, conflicts.flatMap(withAllBelow));
  return { changes, denied: [...denied], conflicts, shown };
}

/** Redoes a held call that a person approved. */
export function approveHeld(
  held: HeldCall,
  pipeline: Pipeline,
  { force = false, shown }: Force = {},
): Promise<Applied> {
  return whileHeld(pipeline.stateFolder, held, async () => {
    const plan = planApproval(held, pipeline);
    const { changes, denied, conflicts } = plan;
    refuseChangedHooks(changes);
    if (changes.length === 0 && denied.length > 0) {
      throw new AmbitError(
        `The policy denies all that is held: ${some(denied)}. Change the policy and approve again, or reject it.`,
        {
          hint: `To reject it: ambit reject ${held.id}`,
        },
      );
    }
    refuseConflicts(conflicts, force);
    if (conflicts.length > 0) refuseUnlessShown(shown, plan.shown);
    const effects = effectsOf(changes);
    const options = { ...optionsFor(held), ask: () => true };
    const permit = effects.length > 0 ? await pipeline.admit(callOf(held.project, effects), options) : undefined;
    const undoId = redo({ ...held, changes }, pipeline, permit?.id);
    return { changes: changes.length, leftOut: denied, undoId };
  });
}

/** For a yes that the guard's own `confirm` gave. Rejects, and the call stays held, if files have changed meanwhile. */
export function redoHeld(held: HeldCall, pipeline: Pipeline): Promise<string> {
  return whileHeld(pipeline.stateFolder, held, () => {
    refuseConflicts(conflictsIn(held.changes, false), false);
    return redo(held, pipeline);
  });
}

export function rejectHeld(stateFolder: string, held: HeldCall): Promise<void> {
  return whileHeld(stateFolder, held, () => dropHeld(stateFolder, held.id));
}

/** Wraps changes as one call, whose record is headed by the effect that a person would look for first. */
export function callOf(project: string, effects: readonly Effect[]): Call {
  return { op: effects.some(({ op }) => op === "delete") ? "delete" : "write", target: project, effects };
}

/** Entries inside a folder that is deleted or created whole get no effect of their own. */
export function effectsOf(changes: readonly HeldChange[]): Effect[] {
  const byPath = new Map(changes.map((change) => [change.path, change]));
  return changes.flatMap(({ path, effect }) => {
    const above = byPath.get(path.slice(0, path.lastIndexOf("/")));
    return effect &&
      (effect.op === "unknown" ||
        effect.op === "move" ||
        above?.effect?.op !== effect.op ||
        (effect.op === "write" && above.expected))
      ? effect
      : [];
  });
}

/** How the pipeline is to judge and record a call's changes. */
export function optionsFor({
  id,
  grants,
  callId,
  summary,
}: Pick<HeldCall, "grants" | "callId" | "summary"> & { id?: string }): AdmitOptions {
  return { grants, resolved: true, keep: false, details: { stage: id, call: callId, command: summary } };
}

/** If this is interrupted, approving again applies the remaining changes. */
function redo({ id, changes, summary }: HeldCall, pipeline: Pipeline, undoId = newRecordId()): string {
  const { stateFolder, undo, agent, session } = pipeline;
  const files = new Set(changes.flatMap(({ path, version }) => (version && version.kind !== "folder" ? path : [])));
  const steps = changes.flatMap(({ path, version }): UndoStep | [] => {
    if (version) return { action: entryAt(path) ? "revert" : "restore", path, version };
    // A folder that is replaced by a file or symlink is removed with all its content.
    const isGone = !entryAt(path) || isAtOrBelow(path, files);
    return isGone ? [] : { action: "remove", path };
  });
  const label = { id: undoId, agent, session, summary };
  markBegun(stateFolder, id);
  restoreUnchecked(steps, contentsOf(stateFolder, id), undo, label);
  dropHeld(stateFolder, id);
  return label.id;
}

function whileHeld<T>(stateFolder: string, { id, project }: HeldCall, work: () => T | Promise<T>): Promise<T> {
  return withProjectLock(stateFolder, project, () => {
    if (!findHeld(stateFolder, id)) throw new AmbitError(`${id} has been settled meanwhile.`);
    return work();
  });
}

/** The entries that match neither their state when the call was held nor the state that it would leave. */
function conflictsIn(changes: readonly HeldChange[], wasCutShort: boolean): string[] {
  const [known, open] = [new Set(changes.map(({ path }) => path)), filesOpenForWriting()];
  return changes.flatMap(({ path, version, expected, listing }) => {
    const now = entryAt(path);
    // Git tidies its own files away, and an approval that was cut short has removed what it deletes or replaces.
    if (!now && (wasCutShort || locateInGit(path))) return version && expected?.kind === version.kind ? path : [];
    if (!now)
      return expected || (version && !known.has(dirname(path)) && !entryAt(dirname(path))?.isDirectory()) ? path : [];
    if (now.isDirectory() && version?.kind === "folder") return [];
    if (now.isDirectory()) {
      const added = namesIn(path)
        .map((name) => `${path}/${name}`)
        .filter((inner) => !known.has(inner));
      if (added.length > 0 && (version || expected?.kind !== "folder")) return added;
    }
    const isKnown =
      [expected, version].some((stamp) => stamp && isSameStamp(stamp, stampOf(now))) ||
      (listing && listing === listingOf(path));
    return isKnown && !open.has(fileIdentity(now)) ? [] : path;
  });
}

function refuseConflicts(conflicts: readonly string[], force: boolean): void {
  if (conflicts.some(locateInGit)) {
    throw new AmbitError(
      "The repository has changed since the command ran, and redoing it could lose commits. Reject it and run the command again.",
    );
  }
  if (conflicts.length > 0 && !force) {
    throw new WouldOverwrite(
      `${some(conflicts)} changed after the command began, or is in use or gone, so nothing was applied. Reject it and run the command again, or overwrite, which can be undone.`,
      { hint: "To overwrite, add --force." },
    );
  }
}
