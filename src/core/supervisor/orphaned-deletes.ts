import { CommittedContent } from "../git/committed.ts";
import { selfAndAbove } from "../model/paths.ts";
import { reachableEntry } from "../os/entries.ts";
import { recordOf } from "../undo/history.ts";
import type { Version } from "../undo/kept.ts";
import { withProjectLock } from "../undo/lock.ts";
import { carryOutUnchecked } from "../undo/restore.ts";
import type { SupervisedCommand } from "./command.ts";

/**
 * Puts back what a call has deleted provisionally, once its session has died and nobody is left to judge that. It
 * overwrites nothing, and counts as the call's own work. The command's processes must get no more answers by now.
 */
export async function restoreOrphanedDeletes(command: SupervisedCommand): Promise<void> {
  const { changes, order, project } = command;
  const byGit = new Map(changes.summary().provisional.map(({ path, byGit }) => [path, byGit]));
  if (byGit.size === 0) return;
  await withProjectLock(order.stateFolder, project.policy.project, () => {
    const steps = lostVersions(command, byGit).map(
      (version) => ({ action: "restore", path: version.path, version }) as const,
    );
    carryOutUnchecked(steps, project.undo.objects);
    for (const { path } of steps) changes.created(path, { isGit: false });
  });
}

/** Parents first. What git deleted and can bring back stays deleted, or a checkout would be left with stray files. */
function lostVersions({ changes, order, project }: SupervisedCommand, byGit: ReadonlyMap<string, boolean>): Version[] {
  const call = recordOf(order.stateFolder, changes.log.id)?.call;
  if (!call) return [];
  const committed = new CommittedContent(call.time, { hasCommandEnded: true });
  const missing = call.changes.flatMap(({ before }) => before).filter(({ path }) => !reachableEntry(path));
  const isInGit = (version: Version): boolean =>
    version.kind === "folder" || committed.has(version.path, project.undo.objects.read(version));
  const lost = missing.filter((version) => byGit.has(version.path) && !(byGit.get(version.path) && isInGit(version)));
  const needed = new Set(lost.flatMap(({ path }) => [...selfAndAbove(path)]));
  return missing.filter(({ path }) => needed.has(path)).sort((a, b) => a.path.length - b.path.length);
}
