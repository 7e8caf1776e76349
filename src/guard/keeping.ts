import type { DecidedEffect } from "../model/decision.ts";
import type { IntendedChange } from "../undo/store.ts";
import type { Context } from "./context.ts";
import type { Decided } from "./decider.ts";

/** A confined command's changes are kept when they are applied, not before it runs. */
function changesOf({ decision, assessment }: Decided): readonly IntendedChange[] {
  return decision.confined || decision.verdict === "deny" ? [] : (assessment?.files.changes ?? []);
}

/** What is too large for undo to keep is asked about, never lost silently. */
export function undoQuestion(decided: Decided, context: Context): DecidedEffect | undefined {
  const changes = changesOf(decided);
  const main = changes.find(({ op }) => op === "delete") ?? changes[0];
  const paths = changes.map(({ path }) => path);
  const reason = main && context.undo().tooLarge(paths);
  return reason ? { op: main.op, target: main.path, verdict: "ask", rule: "undo", reason } : undefined;
}

/** Copies large files ahead of `keepWhatWouldBeLost` without stalling the event loop. That step reports any failure. */
export function prefetch(decided: Decided, context: Context): Promise<unknown> | undefined {
  const changes = changesOf(decided);
  return changes.length > 0
    ? context
        .undo()
        .prefetch(changes)
        ?.catch(() => undefined)
    : undefined;
}

export function keepWhatWouldBeLost(call: { id: string; summary: string }, decided: Decided, context: Context): void {
  const changes = changesOf(decided);
  if (changes.length > 0) context.undo().keep({ ...call, agent: context.agent, session: context.session }, changes);
}

/**
 * Remembers the files that a call makes or rewrites, where only their being the session's own would let it
 * delete them. What needed a yes to be written needs one to be deleted. Gives their paths.
 */
export function noteCreated({ assessment }: Decided, { policy, created }: Context): string[] {
  if (!assessment || assessment.files.changes.length === 0 || !policy.tracksCreated) return [];
  const { plan, changes } = assessment.files;
  const allows = (op: "write" | "delete", path: string, isFolder: boolean): boolean =>
    policy.path(op, path, isFolder).verdict === "allow";
  const planned = [...plan.entries];
  const made = planned.filter(
    ([path, { isFolder, isNew }]) => isNew && allows("write", path, isFolder) && !allows("delete", path, isFolder),
  );
  const rewritten = changes.filter(({ op, path }) => op === "write" && !plan.entries.has(path) && created.has(path));
  const own = [...made.map(([path]) => path), ...rewritten.map(({ path }) => path)];
  created.disown(planned.filter(([path, { isNew }]) => !isNew && created.has(path)).map(([path]) => path));
  created.expect(own);
  return own;
}
