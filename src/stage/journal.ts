import { existsSync, renameSync, rmSync } from "node:fs";
import { basename, join } from "node:path";
import { AmbitError, codeOf, messageOf } from "../model/errors.ts";
import { pathsIn, removeTree } from "../system/entries.ts";
import { fileKey } from "../system/file-key.ts";
import { readStored, writeStored } from "../system/json-file.ts";
import { acquireLock } from "../system/lock.ts";
import { PathChanged } from "../system/pinned.ts";
import { type Step, StepTaker } from "./steps.ts";

const VERSION = 1;
const PATIENCE_MS = 120_000;

/** Once this is on disk the stage counts as applied: whoever finds it takes the steps that are left. */
export interface Journal {
  readonly id: string;
  readonly callId: string;
  readonly project: string;
  readonly folder: string;
  readonly steps: readonly Step[];
}

const journalsFolder = (stateFolder: string): string => join(stateFolder, "stages/applying");
const journalFile = (stateFolder: string, { project, id }: Journal): string =>
  join(journalsFolder(stateFolder), `${fileKey(project)}.${id}.json`);

/** Runs `work` while nobody else applies to the project, after finishing what a killed process left half done. */
export async function withProjectLock<T>(stateFolder: string, project: string, work: () => T | Promise<T>): Promise<T> {
  const lock = join(stateFolder, "stages/locks", fileKey(project));
  const release = await acquireLock(lock, { signal: AbortSignal.timeout(PATIENCE_MS) }).catch((error) => {
    throw new AmbitError(`Changes cannot be applied while another process holds ${lock}: ${messageOf(error)}.`);
  });
  try {
    for (const journal of journalsOf(stateFolder, project)) finish(stateFolder, journal, true);
    return await work();
  } finally {
    release();
  }
}

/** Finishes the interrupted stages of one project, or of all. */
export async function recoverStages(stateFolder: string, project?: string): Promise<void> {
  const projects = new Set(journalsOf(stateFolder, project).map((journal) => journal.project));
  for (const each of projects) await withProjectLock(stateFolder, each, () => {});
}

/** Needs the project's lock. Gives the paths that somebody else saved first, which were left as they are. */
export function applyJournal(stateFolder: string, journal: Journal): string[] {
  writeStored(journalFile(stateFolder, journal), VERSION, journal);
  return finish(stateFolder, journal, false);
}

export function isBeingApplied(stateFolder: string, id: string): boolean {
  return pathsIn(journalsFolder(stateFolder), `.${id}.json`).length > 0;
}

function journalsOf(stateFolder: string, project: string | undefined): Journal[] {
  const prefix = project === undefined ? "" : `${fileKey(project)}.`;
  return pathsIn(journalsFolder(stateFolder), ".json")
    .filter((file) => basename(file).startsWith(prefix))
    .flatMap((file) => readStored<Journal>(file, VERSION) ?? []);
}

function finish(stateFolder: string, journal: Journal, wasInterrupted: boolean): string[] {
  const taker = new StepTaker(journal.id, journal.folder);
  const overtaken: string[] = [];
  try {
    if (wasInterrupted) for (const step of journal.steps) taker.tidyAfter(step);
    for (const step of journal.steps) {
      // A time that was not set loses no content.
      if (!takeUnlessMoved(taker, step) && step.kind !== "touch") overtaken.push(step.path);
    }
  } catch (error) {
    // The step would fail again, and must not stand in the way of every later run.
    const rest = `${journal.folder}.failed`;
    if (existsSync(journal.folder)) renameSync(journal.folder, rest);
    rmSync(journalFile(stateFolder, journal), { force: true });
    throw new AmbitError(
      `Only a part of a command's changes could be applied: ${messageOf(error)}. The rest is in ${rest}. ` +
        `\`ambit undo ${journal.callId}\` restores what was replaced.`,
    );
  }
  // In this order, so that a stage that has been used is never found without its journal.
  removeTree(journal.folder);
  rmSync(journalFile(stateFolder, journal), { force: true });
  return overtaken;
}

function takeUnlessMoved(taker: StepTaker, step: Step): boolean {
  try {
    return taker.take(step);
  } catch (error) {
    if (error instanceof PathChanged || codeOf(error) === "ENOENT" || codeOf(error) === "ENOTDIR") return false;
    throw error;
  }
}
