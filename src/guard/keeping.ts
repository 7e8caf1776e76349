import type { DecidedEffect } from "../model/decision.ts";
import type { UndoStore } from "../undo/store.ts";
import type { Context, Decided } from "./decider.ts";

interface Keeper {
  readonly undo: UndoStore;
  readonly agent: string;
  readonly session: string;
}

/** A confined command's changes are kept when they are applied, not before it runs. */
function changesOf({ decision, assessment }: Decided): NonNullable<Decided["assessment"]>["files"]["changes"] {
  return decision.confined || decision.verdict === "deny" ? [] : (assessment?.files.changes ?? []);
}

/** What is too large for undo to keep is asked about, never lost silently. */
export function undoQuestion(decided: Decided, keeper: Keeper): DecidedEffect | undefined {
  const changes = changesOf(decided);
  const main = changes.find(({ op }) => op === "delete") ?? changes[0];
  const paths = changes.map(({ path }) => path);
  const reason = main && keeper.undo.tooLarge(paths);
  return reason ? { op: main.op, target: main.path, verdict: "ask", rule: "undo", reason } : undefined;
}

export function keepWhatWouldBeLost(call: { id: string; summary: string }, decided: Decided, keeper: Keeper): void {
  const changes = changesOf(decided);
  if (changes.length > 0) keeper.undo.keep({ ...call, agent: keeper.agent, session: keeper.session }, changes);
}

/** Remembers the files that a call makes, where only their being new would let the session delete them. */
export function noteCreated({ assessment }: Decided, { policy, created }: Context): void {
  if (!assessment || assessment.files.changes.length === 0 || !policy.tracksCreated) return;
  const made = [...assessment.files.plan.entries]
    .filter(([path, { isFolder, isNew }]) =>
      isNew ? policy.path("delete", path, isFolder).verdict !== "allow" : created.has(path),
    )
    .map(([path, { isNew }]) => [path, isNew] as const);
  // A person may later put a file of their own where one was deleted.
  const gone = assessment.files.changes.filter(({ op, path }) => op === "delete" && created.has(path));
  created.note([...made, ...(assessment.confined ? [] : gone).map(({ path }) => [path, false] as const)]);
}
