import { heldCalls } from "../../core/held/store.ts";
import { AmbitError } from "../../core/model/errors.ts";
import { isWithinAny } from "../../core/model/paths.ts";
import { PERSON } from "../../core/model/record.ts";
import { printable, some } from "../../core/model/text.ts";
import { history } from "../../core/undo/history.ts";
import type { KeptCall, Stamp } from "../../core/undo/kept.ts";
import { moveKey } from "../../core/undo/outcome.ts";
import { planUndo, type UndoPlan, type UndoStep } from "../../core/undo/plan.ts";
import { asOneCall, type NetChange } from "../../core/undo/session.ts";
import { workOfOne } from "./session-work.ts";
import type { UndoTarget } from "./shapes.ts";

const EDITED_BETWEEN = "as somebody else saved it during the session, with what the session had done by then";

export interface TargetPlan extends UndoPlan {
  /** For a session: the calls of which nothing stands once these steps are taken. */
  undoneBy(steps: readonly UndoStep[]): string[] | undefined;
}

export function planFor(stateFolder: string, target: string | UndoTarget): TargetPlan {
  if (typeof target !== "string" && "session" in target) return planForSession(stateFolder, target);
  const id = typeof target === "string" ? target : target.id;
  for (const past of history(stateFolder)) {
    if (past.call.id !== id) continue;
    refuseWhileHeld(stateFolder, past.call);
    return { ...planUndo(stateFolder, past), undoneBy: () => undefined };
  }
  throw new AmbitError(`Nothing is kept under the id "${printable(id)}": the call changed no file, or has expired.`, {
    hint: "See: ambit undo --list",
  });
}

/** To undo the taking back of a held call would apply its changes, the denied ones too, and leave its request open. */
function refuseWhileHeld(stateFolder: string, { undoes, agent }: KeptCall): void {
  const held = undoes && agent !== PERSON && heldCalls(stateFolder).find(({ callId }) => callId === undoes);
  if (held)
    throw new AmbitError("Ambit took these changes back, and they wait for your answer among the approvals.", {
      hint: `See: ambit approvals ${held.id}`,
    });
}

function planForSession(stateFolder: string, target: Extract<UndoTarget, { session: string }>): TargetPlan {
  const { session, project, paths } = target;
  const work = workOfOne(stateFolder, target);
  const [latest] = work.calls;
  if (!latest)
    throw new AmbitError(`Nothing is kept of the session "${printable(session)}": it changed no file, or has expired.`);
  const all = work.net();
  const changes = paths ? changesAt(paths, all) : all;
  const summary = `${paths ? `${some(paths)} of ` : ""}session ${session}`;
  const label = { id: session, agent: latest.call.agent, session, project, summary, time: latest.call.time };
  const plan = planUndo(stateFolder, asOneCall(changes, label));
  const partial = new Set(changes.flatMap(({ path, earlier }) => (earlier.length > 0 ? path : [])));
  const shortOf = plan.steps.filter(({ path, isNewer }) => partial.has(path) && !isNewer);
  return {
    ...plan,
    left: [...shortOf.map(({ path }) => ({ path, why: EDITED_BETWEEN })), ...plan.left],
    undoneBy(steps) {
      const taken = new Set(steps.map(({ path }) => path));
      const standing = new Set(all.flatMap(({ path }) => (taken.has(path) && !partial.has(path) ? [] : path)));
      const isGone = (files: readonly string[]): boolean =>
        !files.some((path) => standing.has(path)) && (!paths || files.some((path) => taken.has(path)));
      return work.calls.flatMap(({ call, isUndone, files }) => (!isUndone && isGone(files) ? call.id : []));
    },
  };
}

/** Both ends of a move go back together, so that neither a second copy nor none remains. */
function changesAt(paths: readonly string[], all: readonly NetChange[]): NetChange[] {
  const keysOf = (...sides: (Stamp | null | undefined)[]): string[] =>
    sides.flatMap((side) => (side && side.kind !== "folder" ? moveKey(side) : []));
  const chosen = new Set(all.filter(({ path }) => isWithinAny(path, paths)));
  for (let count = 0; count < chosen.size; ) {
    count = chosen.size;
    const gone = new Set([...chosen].flatMap(({ before }) => keysOf(before)));
    const arrived = new Set([...chosen].flatMap(({ left }) => keysOf(left)));
    for (const change of all)
      if (keysOf(change.left).some((key) => gone.has(key)) || keysOf(change.before).some((key) => arrived.has(key)))
        chosen.add(change);
  }
  return all.filter((change) => chosen.has(change));
}
