// What a session did to files, read from the undo store.
import { applyPatch, structuredPatch } from "diff";
import { locateInGit } from "../../core/git/folder.ts";
import { reachableEntry } from "../../core/os/entries.ts";
import { type Comparison, contentOf, keptSide, presentSide, type Side } from "../../core/undo/comparison.ts";
import { history } from "../../core/undo/history.ts";
import { firstMinuteOf } from "../../core/undo/journal.ts";
import { isSameStamp, stampOf } from "../../core/undo/kept.ts";
import { Objects } from "../../core/undo/objects.ts";
import { projectStoreOf } from "../../core/undo/project-store.ts";
import { type NetChange, SessionWork, type Transition } from "../../core/undo/session.ts";
import type { SessionName } from "./shapes.ts";

const MOST_EDITS = 1000;

export function objectsOf(stateFolder: string, project: string): Objects {
  return new Objects(projectStoreOf(stateFolder, project));
}

/** Reads the project's store once for all the sessions, and only as far back as they go. */
export function workOf(stateFolder: string, project: string, sessions: readonly string[]): Map<string, SessionWork> {
  const stores = [projectStoreOf(stateFolder, project)];
  const works = new Map(sessions.map((session) => [session, new SessionWork(objectsOf(stateFolder, project))]));
  for (const past of history(stateFolder, { stores, fromMinute: firstMinuteOf(stores, sessions) }))
    works.get(past.call.session)?.add(past);
  return works;
}

export function workOfOne(stateFolder: string, { session, project }: SessionName): SessionWork {
  return workOf(stateFolder, project, [session]).get(session) as SessionWork;
}

/** Without what lies in a deleted repository's own folder. */
export function shownChanges(work: SessionWork): NetChange[] {
  return work.net().filter(({ path }) => !locateInGit(path));
}

export function comparisonOf(change: NetChange, objects: Objects): Comparison {
  const { path, left, earlier } = change;
  const now = reachableEntry(path);
  const isAsLeft = left && now ? isSameStamp(left, stampOf(now)) : !left && !now;
  const kept = isAsLeft ? undefined : resultOf(change, objects);
  const isMixed = !isAsLeft && left !== null && left.kind !== "folder" && !kept;
  const after = left ? (kept ?? presentSide(path)) : undefined;
  const saved = change.before && keptSide(change.before, objects);
  const before = earlier.reduceRight((side, run) => side && withoutRun(side, run, objects), saved);
  const remark = [
    earlier.length > 0 &&
      (before
        ? "shown as if somebody else's edit had come first"
        : "what it did before somebody else's edit is not shown"),
    isMixed ? "shown with somebody else's later edits" : !isAsLeft && "changed since by somebody else",
  ]
    .filter(Boolean)
    .join(", ");
  return { path, before: before ?? saved, after, remark, isMixed, isConflict: !isAsLeft || earlier.length > 0 };
}

/** What the session left, if that is kept. */
function resultOf({ path, before, left, change }: Transition, objects: Objects): Side | undefined {
  const promised = path === change.path && change.result;
  const result = promised ? ({ kind: "file", mode: before?.mode ?? 0o644, modified: 0, ...promised } as const) : left;
  return result?.content && objects.has(result) ? keptSide(result, objects) : undefined;
}

/** A text that somebody else saved, with what the session had done to it before taken out again. */
function withoutRun(side: Side, run: Transition, objects: Objects): Side | undefined {
  const result = resultOf(run, objects);
  if (!result || run.before?.kind !== "file" || side.kind !== "file") return undefined;
  const [text, from, to] = [side, result, keptSide(run.before, objects)].map((each) =>
    contentOf(each)?.toString("latin1"),
  );
  if (text === undefined || from === undefined || to === undefined) return undefined;
  const patch = structuredPatch("", "", from, to, "", "", { context: 1, maxEditLength: MOST_EDITS });
  const merged = patch && applyPatch(text, patch, { autoConvertLineEndings: false });
  if (typeof merged !== "string") return undefined;
  return { ...side, size: merged.length, chunks: () => [Buffer.from(merged, "latin1")] };
}
