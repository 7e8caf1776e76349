import { locateInGit } from "../git/folder.ts";
import { isWithin } from "../model/paths.ts";
import { folderHolding } from "../os/places.ts";
import { keptCalls } from "./journal.ts";
import { type KeptCall, undoneBy, withChanges } from "./kept.ts";
import { allProjectStores } from "./project-store.ts";

export interface PastCall {
  readonly call: KeptCall;
  readonly isUndone: boolean;
  /** Whether a later call that has not been undone changed this path. */
  wasChangedLater(path: string): boolean;
}

export interface HistoryOptions {
  readonly withGit?: boolean;
  /** By default those of all projects. */
  readonly stores?: readonly string[];
  readonly fromMinute?: number;
}

/** The undo record, including git's own files, which `ambit undo` leaves alone. */
export function recordOf(stateFolder: string, id: string): PastCall | undefined {
  for (const past of history(stateFolder, { withGit: true })) if (past.call.id === id) return past;
  return undefined;
}

/** Every call that undo has kept, newest first. Use each before taking the next. */
export function* history(stateFolder: string, options: HistoryOptions = {}): Generator<PastCall> {
  const { withGit = false, stores = allProjectStores(stateFolder), fromMinute } = options;
  const undone = new Set<string>();
  const changedLater = new Set<string>();
  for (const kept of keptCalls(stores, fromMinute)) {
    const call = withGit ? kept : withoutGit(kept);
    if (!withGit && !call.undoes && call.changes.length === 0) continue;
    const isUndone = undone.has(call.id);
    yield { call, isUndone, wasChangedLater: (path) => changedLater.has(path) };
    if (isUndone || call.unfinished) continue;
    if (call.undoes) for (const id of undoneBy(call)) undone.add(id);
    else for (const { path } of call.changes) changedLater.add(path);
  }
}

/** Undo leaves git's own state alone, unless a whole repository was deleted. */
function withoutGit(call: KeptCall): KeptCall {
  const deleted = new Set(call.changes.flatMap(({ op, path }) => (op === "delete" ? path : [])));
  return withChanges(call, ({ path, before }) => {
    const folder = path.endsWith("/.git") && before[0]?.kind !== "file" ? path : locateInGit(path)?.folder;
    return folder === undefined || deleted.has(folder);
  });
}

/** Whether a call belongs to the project of a person who works in `folder`. */
export function belongsTo({ project, changes }: KeptCall, folder: string): boolean {
  if (!isWithin(folder, project)) return false;
  // The calls of a guard over the whole home folder must not be listed for every repository in it.
  const repository = folderHolding(".git", folder) ?? project;
  return isWithin(project, repository) || changes.some(({ path }) => isWithin(path, repository));
}
