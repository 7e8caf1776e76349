import { reachableEntry } from "../os/entries.ts";
import { newRecordId } from "../state/ids.ts";
import { recordOf } from "../undo/history.ts";
import { withProjectLock } from "../undo/lock.ts";
import { planUndo, withoutNewerWork } from "../undo/plan.ts";
import { restoreUnchecked } from "../undo/restore.ts";
import type { SupervisedCommand } from "./command.ts";

/**
 * Takes back a call whose session has died, if it made a delete that nobody is left to judge. Its processes must get no
 * more answers by now.
 */
export async function takeBackOrphaned(command: SupervisedCommand): Promise<void> {
  const { order, project } = command;
  const { stateFolder, label } = order;
  const report = command.settle();
  const isUnjudged = report.provisional.some(({ path }) => !reachableEntry(path));
  const past = isUnjudged && report.undoId ? recordOf(stateFolder, report.undoId) : undefined;
  if (!past) return;
  await withProjectLock(stateFolder, project.policy.project, () =>
    restoreUnchecked(withoutNewerWork(planUndo(stateFolder, past).steps), project.undo.objects, project.undo, {
      ...label,
      id: newRecordId(),
      summary: `take back ${past.call.summary}`,
      undoes: past.call.id,
    }),
  );
}
