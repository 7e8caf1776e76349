import type { Stats } from "node:fs";
import { dirname, join } from "node:path";
import { newRecordId } from "../audit/record-id.ts";
import type { Permit } from "../model/gate.ts";
import { selfAndAbove } from "../model/paths.ts";
import { indexesOver } from "../sandbox/view/git-index.ts";
import { isAtOrBelow } from "../sandbox/view/paths.ts";
import { gitUseOf } from "../stage/git/commands.ts";
import { entryAt } from "../system/entries.ts";
import { history } from "../undo/history.ts";
import { planUndo } from "../undo/plan.ts";
import { restore } from "../undo/restore.ts";
import type { Found } from "../undo/survey.ts";
import type { Pipeline } from "./pipeline.ts";

/** What is known of a command that wrote to the real tree. */
interface DirectWrites {
  readonly permit: Permit;
  readonly roots: readonly string[];
  /** The entries of the roots when it began. */
  readonly before: readonly Found[];
  readonly began: number;
}

/** The files that are gone although the policy does not allow deleting them, and that nothing else accounts for. */
export function refusedDeletes(run: DirectWrites, pipeline: Pipeline): string[] {
  const { decision, grants, paths } = run.permit;
  // The deletes of a command that could be read in full were decided before it ran.
  if (!decision.effects.some(({ op, rule }) => op === "unknown" && rule === "confined")) return [];
  const refused = run.before.filter(
    ({ path, stats }) =>
      !stats.isDirectory() &&
      !entryAt(path) &&
      pipeline.check({ op: "delete", target: path }, { grants, staged: true }).verdict !== "allow",
  );
  if (refused.length === 0) return [];

  const now = pipeline.undo.survey(run.roots.map((path) => ({ op: "write", path })));
  const present = new Set(now.changes.flatMap(({ found }) => found.map(({ stats }) => fileIdentity(stats))));
  const unmoved = refused.flatMap(({ path, stats }) => (present.has(fileIdentity(stats)) ? [] : path));
  const explained = new Set([
    ...paths.flatMap(({ from, target }) => (from && entryAt(target) ? from : [])),
    ...changedByOtherCalls(run, pipeline.stateFolder),
    ...removedByGit(unmoved, run),
  ]);
  return unmoved.filter((path) => !isAtOrBelow(path, explained));
}

/** Restores files, with the folders above them, from a call's unfinished snapshot. Gives the outermost of those. */
export function putBack(files: readonly string[], callId: string, pipeline: Pipeline): string[] {
  const { stateFolder, undo, agent, session } = pipeline;
  const wanted = new Set(files.flatMap((file) => [...selfAndAbove(file)]));
  for (const past of files.length > 0 ? history(stateFolder) : []) {
    if (past.call.id !== callId || !past.call.unfinished) continue;
    const steps = planUndo(stateFolder, past).steps.filter(({ path }) => wanted.has(path));
    restore(steps, undo.objects, undo, { id: newRecordId(), agent, session, summary: `put back after ${callId}` });
    const restored = new Set(steps.map(({ path }) => path));
    return [...restored].filter((path) => !restored.has(dirname(path)));
  }
  return [];
}

/** It survives a move. A new file may get a deleted one's inode, but not its birth. */
function fileIdentity({ dev, ino, birthtimeMs }: Stats): string {
  return `${dev} ${ino} ${birthtimeMs}`;
}

function changedByOtherCalls({ permit, began }: DirectWrites, stateFolder: string): string[] {
  const paths: string[] = [];
  for (const { call } of history(stateFolder)) {
    if (call.time < began) break;
    if (call.id === permit.id || call.unfinished) continue;
    for (const { op, path } of call.changes) if (op === "delete") paths.push(path);
  }
  return paths;
}

/** Where git has been changing the worktree, those of `paths` that it does not expect to be there. */
function removedByGit(paths: readonly string[], { permit, began }: DirectWrites): string[] {
  const { checksOut } = gitUseOf(permit.decision.effects);
  return indexesOver(paths).flatMap(({ index, names }) => {
    const headMoved = (entryAt(join(dirname(index.file), "logs/HEAD"))?.mtimeMs ?? 0) >= began;
    if (!checksOut && !headMoved) return [];
    const tracked = new Set(index.unmarked(names));
    return names.flatMap((name) => (tracked.has(name) ? [] : join(index.worktree, name)));
  });
}
