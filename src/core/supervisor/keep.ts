import type { Stats } from "node:fs";
import { grantedBy } from "../decide/approved.ts";
import { locateInGit } from "../git/folder.ts";
import { codeOf } from "../model/errors.ts";
import { walkEveryEntry } from "../os/entries.ts";
import { HOST_DISK } from "../os/host-disk.ts";
import { stateIdentity } from "../os/identity.ts";
import { isDatabaseSideFile } from "../undo/database.ts";
import type { Caller } from "./caller.ts";
import type { Move } from "./changes.ts";
import type { SupervisedCommand } from "./command.ts";
import type { Deletion } from "./deletes.ts";
import type { Entry } from "./lookup.ts";
import { Postponed } from "./stopped-call.ts";

/** A file above this size is copied on another thread, so that other calls are received meanwhile. */
const LARGE_FILE = 2_000_000;
/** A rename loses nothing, so past these limits its source is not copied for undo. */
const LARGEST_KEPT_MOVE = { bytes: 64_000_000, entries: 20_000 };

/** The coming change to an entry: new `content`, a change that loses no content, or a delete. */
export type Threat = "content" | "mode" | Exclude<Deletion, "deferred" | "hook">;

/** Saves an entry's old version in the undo log before a change. If it cannot be saved, a person is asked. */
export function keep(
  command: SupervisedCommand,
  { path, pinned, stats }: Pick<Entry, "path" | "pinned" | "stats">,
  threat: Threat,
): void {
  if (!stats || threat === "housekeeping" || command.changes.covers(path, stats)) return;
  if (threat !== "provisional" && !isWorthKeeping(command, path, stats)) return;
  // A person has edited the file since the job wrote it. That version is kept beside the first.
  if (!command.isInCall && command.changes.isOvertaken(path)) command.endStretch();
  const { changes, project } = command;

  const loss = changes.log.lossOf(path, stats);
  if (loss) {
    if (threat === "provisional") command.rules.need([{ op: "delete", target: path }]);
    const isAccepted = grantedBy(command.grants.filter(({ isFinal }) => isFinal));
    if (threat === "mode" || project.undo.scope.isDispensable(path, stats) || isAccepted("delete", path)) return;
    // One question stands for the whole command, and is the same when it runs again.
    command.rules.need([{ op: "unknown", target: project.policy.project, why: loss, alwaysAsk: true }]);
    return;
  }
  const object = stats.isFile() && stats.size > LARGE_FILE ? copyOf(command, path, stats) : undefined;
  try {
    changes.log.keep(path, pinned, stats, object);
  } catch (error) {
    if (codeOf(error) === "ENOSPC")
      command.note(
        `${path} was left as it is, because there is no room to keep its old version. Free some in ${command.order.stateFolder}.`,
      );
    throw error;
  }
  changes.kept(path, stats);
}

/** Git's own files are saved only so that a call can be rolled back whole. */
function isWorthKeeping({ project, isInCall }: SupervisedCommand, path: string, stats: Stats): boolean {
  const isKind = stats.isFile() || stats.isDirectory() || stats.isSymbolicLink();
  return (
    isKind && !project.undo.scope.isRegenerable(path) && !isDatabaseSideFile(path) && (isInCall || !locateInGit(path))
  );
}

/** `undefined` if the copy failed, or the store may already have this content: the log then handles it. */
function copyOf({ project: { copies, undo } }: SupervisedCommand, path: string, stats: Stats): string | undefined {
  const copy = copies.get(path);
  // A file that is written continuously would never match its copy.
  if (copy && (copy.isNew || copy.state === stateIdentity(stats))) {
    copy.isNew = false;
    return copy.object && undo.objects.renew(copy.object) ? copy.object : undefined;
  }
  const copying = undo.objects.addIfNew(path, stats.size, undo.scope.isOutput(path)).catch(() => undefined);
  throw new Postponed(copying.then((object) => copies.set(path, { object, state: stateIdentity(stats), isNew: true })));
}

/** Saves the old versions of a rename's source tree, and lists each entry that it moves. */
export function keepMove(command: SupervisedCommand, source: Entry, to: string, deleter: Caller | undefined): Move[] {
  const entries: { path: string; pinned: string; stats: Stats }[] = [];
  const add = (pinned: string, stats: Stats): boolean => {
    entries.push({ path: source.path + pinned.slice(source.pinned.length), pinned, stats });
    return stats.isDirectory() && HOST_DISK.canList(pinned);
  };
  walkEveryEntry(source.pinned, add);
  const older = entries.filter(
    ({ path, stats }) => !command.changes.covers(path, stats) && (deleter || isWorthKeeping(command, path, stats)),
  );
  const bytes = older.reduce((sum, { stats }) => sum + stats.size, 0);
  if (deleter || (bytes <= LARGEST_KEPT_MOVE.bytes && older.length <= LARGEST_KEPT_MOVE.entries)) {
    for (const entry of older) keep(command, entry, deleter ? "provisional" : "mode");
  } else
    command.note(`${source.path} is too large to keep for undo. It stays at ${to} even if the command is taken back.`);
  return entries.map(({ path }) => ({ from: path, to: to + path.slice(source.path.length), deleter }));
}
