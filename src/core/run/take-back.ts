import { chmodSync } from "node:fs";
import type { Pipeline } from "../gate/pipeline.ts";
import { locateInGit } from "../git/folder.ts";
import { listingOf } from "../git/index-file.ts";
import { contentsOf, draftVersion, dropHeld, type HeldChange, hasRoomFor } from "../held/store.ts";
import type { Effect } from "../model/effect.ts";
import { codeOf } from "../model/errors.ts";
import { selfAndAbove } from "../model/paths.ts";
import { entryAt, reachableEntry, walkEveryEntry } from "../os/entries.ts";
import { withPinnedFolderUnchecked } from "../os/pinned.ts";
import { newRecordId } from "../state/ids.ts";
import type { Deferred } from "../supervisor/protocol.ts";
import type { PastCall } from "../undo/history.ts";
import { isSameStamp, stampOf, type Version, versionOf, versionsOf } from "../undo/kept.ts";
import { planUndo, type UndoStep, withoutNewerWork } from "../undo/plan.ts";
import { restoreUnchecked } from "../undo/restore.ts";

export interface TakenBack {
  /** The changes that would redo the call. `undefined` if there was no room to hold them. */
  readonly changes: readonly HeldChange[] | undefined;
  /** Paths that were not rolled back, because somebody else has changed them since or has them open. */
  readonly left: readonly string[];
}

/** Rolls back a whole call, and stores under `id` the changes that redo it. It is held for the `questioned` effects. */
export function takeBack(
  past: PastCall,
  id: string,
  questioned: ReadonlyMap<string, Effect>,
  deferred: readonly Deferred[],
  pipeline: Pipeline,
): TakenBack {
  const { stateFolder, undo, policy, agent, session } = pipeline;
  const { opened, closed } = withFoldersOpened(past);
  const plan = planUndo(stateFolder, opened);
  const steps = withoutNewerWork(plan.steps);
  const versions = keepPresent(steps, id, stateFolder);
  restoreUnchecked(steps, undo.objects, undo, {
    id: newRecordId(),
    agent,
    session,
    summary: `take back ${past.call.summary}`,
    undoes: past.call.id,
  });

  for (const version of closed) versions?.set(version.path, version);
  const restored = new Set(steps.map(({ path }) => path));
  const drafted = new Map(deferred.flatMap(({ path, found }) => (restored.has(path) ? [] : [[path, found]])));
  for (const { path, content, mode } of deferred)
    versions?.set(path, content === undefined ? undefined : draftVersion(path, content, mode));
  const changes = [...(versions ?? [])]
    .sort(([a], [b]) => a.length - b.length)
    .map(([path, version]): HeldChange => {
      const now = entryAt(path);
      const folder = (version ?? (now && stampOf(now)))?.kind === "folder";
      const isPlain = policy.path("write", path, folder).verdict === "allow" && !locateInGit(path);
      const effect =
        questioned.get(path) ?? (isPlain ? { op: "write", target: path, onLink: true, folder } : undefined);
      const isSecret = policy.path("read", path, folder).verdict !== "allow";
      const expected = drafted.has(path) ? drafted.get(path) : now && stampOf(now);
      return { path, version, expected, listing: now && listingOf(path), effect, isSecret };
    });
  const own = new Set(past.call.changes.map(({ path }) => path));
  const changedSince = plan.left.filter(({ path }) => own.has(path) && !entryAt(path)?.isDirectory());
  return {
    changes: versions && changes,
    left: [...plan.lost, ...[...plan.steps.filter(({ isNewer }) => isNewer), ...changedSince].map(({ path }) => path)],
  };
}

/** Restores the owner's access to folders that the call made unreadable, and returns their versions from before. */
function withFoldersOpened(past: PastCall): { opened: PastCall; closed: Version[] } {
  const { changes, seal } = past.call;
  const [left, closed] = [[...(seal?.left ?? [])], [] as Version[]];
  for (const [index, { path }] of [...changes.entries()].sort(([, a], [, b]) => a.path.length - b.path.length)) {
    const [stamp, stats] = [left[index], reachableEntry(path)];
    if (!stats?.isDirectory() || !stamp || !isSameStamp(stamp, stampOf(stats)) || (stamp.mode & 0o700) === 0o700)
      continue;
    closed.push(versionOf({ path, stats }, () => ({ inline: "" })));
    withPinnedFolderUnchecked(path, ({ here }) => chmodSync(here, stamp.mode | 0o700));
    left[index] = { ...stamp, mode: stamp.mode | 0o700 };
  }
  return { opened: { ...past, call: { ...past.call, seal: seal && { ...seal, left } } }, closed };
}

/** Saves the current version of every entry that the steps touch, by path. */
function keepPresent(
  steps: readonly UndoStep[],
  id: string,
  stateFolder: string,
): Map<string, Version | undefined> | undefined {
  const paths = new Set(steps.map(({ path }) => path));
  // A folder that is replaced by a file is removed with all its content.
  for (const { path, version } of steps)
    if (version && version.kind !== "folder") walkEveryEntry(path, (inner) => paths.add(inner));
  const links = new Set([...paths].filter((path) => entryAt(path)?.isSymbolicLink()));
  const found = [...paths].flatMap((path) => {
    const isBehindLink = [...selfAndAbove(path)].slice(1).some((above) => links.has(above));
    const stats = isBehindLink ? undefined : entryAt(path);
    return stats && (stats.isFile() || stats.isDirectory() || stats.isSymbolicLink()) ? { path, stats } : [];
  });
  if (
    !hasRoomFor(
      stateFolder,
      found.reduce((sum, { stats }) => sum + stats.size, 0),
    )
  )
    return undefined;
  try {
    const contents = contentsOf(stateFolder, id);
    const versions = new Map(
      versionsOf(found, (path, { size }) => ({ object: contents.add(path, size) })).map((version) => [
        version.path,
        version,
      ]),
    );
    return new Map([...paths].map((path) => [path, versions.get(path)]));
  } catch (error) {
    dropHeld(stateFolder, id);
    if (codeOf(error) === "ENOSPC" || codeOf(error) === "EACCES") return undefined;
    throw error;
  }
}
