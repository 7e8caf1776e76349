import { isWithin } from "../model/paths.ts";
import { keptCalls } from "./journal.ts";
import type { KeptCall } from "./kept.ts";
import { allShelves } from "./shelf.ts";

export interface PastCall {
  readonly call: KeptCall;
  readonly isUndone: boolean;
  /** Whether a later call that still stands has changed this path. */
  wasChangedLater(path: string): boolean;
}

/** Every call that undo has kept, newest first. Use each before taking the next. */
export function* history(stateFolder: string): Generator<PastCall> {
  const undone = new Set<string>();
  const changedLater = new Set<string>();
  for (const call of keptCalls(allShelves(stateFolder))) {
    const isUndone = undone.has(call.id);
    yield { call, isUndone, wasChangedLater: (path) => changedLater.has(path) };
    if (isUndone || call.unfinished) continue;
    if (call.undoes) undone.add(call.undoes);
    else for (const { path } of call.changes) changedLater.add(path);
  }
}

/** A guard's project may be a folder below or above the one that a person stands in. */
export function belongsTo({ project }: KeptCall, folder: string, ownProject: string): boolean {
  return project === ownProject || isWithin(folder, project);
}
