import { AmbitError, WouldOverwrite } from "../model/errors.ts";
import { isInsideGit } from "../undo/scope.ts";
import { dropHeld, findHeld, type HeldStage } from "./held.ts";
import { withProjectLock } from "./journal.ts";
import { appliedNotes, some } from "./messages.ts";
import { StagePlan } from "./plan.ts";
import type { StagePipeline } from "./run.ts";
import { stagedOptions } from "./settle.ts";

export interface Applied {
  readonly changes: number;
  /** Paths that the policy denies outright, or that stood or fell with such a path. */
  readonly leftOut: readonly string[];
  readonly notes: readonly string[];
}

/** Applies a held stage on a person's word. It is judged again first, and what is denied is never applied. */
export function approveStage(held: HeldStage, pipeline: StagePipeline, { force = false } = {}): Promise<Applied> {
  return whileHeld(pipeline.stateFolder, held, async () => {
    const plan = new StagePlan(held.stage, held.run, pipeline);
    const denied = new Set(
      plan.claims.flatMap(({ effect, paths }) => {
        const call = { op: "write", target: held.project, effects: [effect] } as const;
        return pipeline.check(call, { staged: true }).verdict === "deny" ? paths : [];
      }),
    );
    const leftOut = [...denied];
    plan.leaveOut(denied);
    if (leftOut.length > 0 && plan.changes.length === 0) {
      throw new AmbitError(
        `The policy denies all that is in this stage: ${some(leftOut)}. ` +
          `Change the policy and approve again, or run: ambit reject ${held.id}`,
      );
    }
    refuseConflicts(plan.conflicts, force);

    if (plan.claims.length > 0)
      await pipeline.admit(plan.call(), { ...stagedOptions(held.id, held.run), ask: () => true });
    plan.keep();
    const notes = appliedNotes(plan.dropped, plan.apply());
    dropHeld(pipeline.stateFolder, held);
    return { changes: plan.changes.length, leftOut, notes };
  });
}

export function rejectStage(stateFolder: string, held: HeldStage): Promise<void> {
  return whileHeld(stateFolder, held, () => dropHeld(stateFolder, held));
}

function whileHeld<T>(stateFolder: string, { id, project }: HeldStage, work: () => T | Promise<T>): Promise<T> {
  return withProjectLock(stateFolder, project, () => {
    if (!findHeld(stateFolder, id)) throw new AmbitError(`${id} has been settled meanwhile.`);
    return work();
  });
}

function refuseConflicts(conflicts: readonly string[], force: boolean): void {
  if (conflicts.some(isInsideGit)) {
    throw new AmbitError(
      "The repository has changed since the command ran, and applying it could lose commits. " +
        "Reject this stage and run the command again.",
    );
  }
  if (conflicts.length > 0 && !force) {
    throw new WouldOverwrite(
      `${some(conflicts)} changed after the command began, so nothing was applied. ` +
        "Reject this stage and run the command again, or overwrite with --force, which can be undone.",
    );
  }
}
