import { chmodSync, mkdirSync, mkdtempSync, realpathSync, statSync } from "node:fs";
import { join } from "node:path";
import { newRecordId } from "../audit/record-id.ts";
import type { Decision } from "../model/decision.ts";
import { isWithin } from "../model/paths.ts";
import { removeTree } from "../system/entries.ts";
import { privateFolder } from "../system/places.ts";
import { clearAbandoned, markOpen } from "./abandoned.ts";
import { type GitUse, gitUseOf } from "./git/commands.ts";
import { noteIndex } from "./git/index-file.ts";
import { takeGitTurn } from "./git/turn.ts";
import { runsFolder } from "./held.ts";
import { recoverStages } from "./journal.ts";

/** One overlay: what a command changes below `root` lands in `upper`. */
export interface Layer {
  readonly root: string;
  readonly upper: string;
  readonly work: string;
}

/** Where one run's changes wait to be judged. Plain data, so that a held stage can be stored. */
export interface StoredStage {
  readonly id: string;
  readonly project: string;
  readonly folder: string;
  readonly layers: readonly Layer[];
  /** By the clock of file times. What changed in the real tree after it may not have been seen by the run. */
  readonly started: number;
  readonly git: GitUse;
}

export interface Stage extends StoredStage {
  /** Says that the stage is applied, held or discarded, and lets the next writer of `.git` start. */
  close(): void;
}

export interface StageOptions {
  readonly project: string;
  /** Real folders, none inside another. */
  readonly roots: readonly string[];
  /** The decision on the command, which says how it uses git. */
  readonly decision?: Decision;
}

/** Call it just before the run starts, and end it with `settleStage` or `discardStage`. */
export async function openStage(stateFolder: string, { project, roots, decision }: StageOptions): Promise<Stage> {
  const git = gitUseOf(decision?.effects ?? []);
  const endTurn = git.writes ? await takeGitTurn(stateFolder, project) : () => {};
  let unmark: (() => void) | undefined;
  let folder: string | undefined;
  const close = (): void => {
    unmark?.();
    endTurn();
  };
  try {
    await recoverStages(stateFolder, project);
    clearAbandoned(stateFolder);
    const id = newRecordId();
    folder = makeFolder(stateFolder, id, roots);
    unmark = markOpen(stateFolder, id, folder);
    const layers = roots.map((root, index) => makeLayer(root, `${folder}/${index}`));
    const started = statSync(folder).ctimeMs;
    if (git.writes) noteIndex(project, folder);
    return { id, project, folder, layers, started, git, close };
  } catch (error) {
    close();
    if (folder) removeTree(folder);
    throw error;
  }
}

export function discardStage(stage: Stage): void {
  stage.close();
  removeTree(stage.folder);
}

function makeFolder(stateFolder: string, id: string, roots: readonly string[]): string {
  const runs = realpathSync.native(privateFolder(runsFolder(stateFolder)));
  // The kernel refuses an upper layer that lies inside its lower one, as when the project is the home folder.
  if (roots.some((root) => isWithin(runs, root))) return mkdtempSync("/var/tmp/ambit-stage-");
  mkdirSync(join(runs, id), 0o700);
  return join(runs, id);
}

function makeLayer(root: string, prefix: string): Layer {
  const layer = { root, upper: `${prefix}.upper`, work: `${prefix}.work` };
  mkdirSync(layer.upper);
  mkdirSync(layer.work);
  // The top of an overlay shows the mode of its upper layer.
  chmodSync(layer.upper, statSync(root).mode | 0o700);
  return layer;
}
