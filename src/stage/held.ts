import { existsSync, rmSync } from "node:fs";
import { basename, join } from "node:path";
import type { OpenQuestion } from "../model/waiting.ts";
import { entryAt, pathsIn, removeTree, visitTree } from "../system/entries.ts";
import { readStored, writeStored } from "../system/json-file.ts";
import type { RunFacts } from "./run.ts";
import type { StoredStage } from "./stage.ts";

const VERSION = 1;
export const HELD_FOR_MS = 7 * 86_400_000;
/** Once this much waits, no further stage is held. What a person may be reading is never dropped for a newcomer. */
const ROOM = { stages: 200, bytes: 5_000_000_000 };

/** A run whose changes wait for a person. */
export interface HeldStage extends OpenQuestion {
  readonly stage: StoredStage;
  readonly run: RunFacts;
  /** Opens the pipeline that judged it. */
  readonly origin: unknown;
  /** The room that it takes on disk, once it is stored. */
  readonly bytes?: number;
}

export const runsFolder = (stateFolder: string): string => join(stateFolder, "stages/runs");
const heldFolder = (stateFolder: string): string => join(stateFolder, "stages/held");
const heldFile = (stateFolder: string, id: string): string => join(heldFolder(stateFolder), `${id}.json`);

/** False if there was no room, and the stage has been discarded. */
export function hold(stateFolder: string, held: HeldStage): boolean {
  clearExpired(stateFolder);
  const waiting = heldStages(stateFolder);
  if (waiting.length >= ROOM.stages || waiting.reduce((sum, { bytes = 0 }) => sum + bytes, 0) >= ROOM.bytes) {
    removeTree(held.stage.folder);
    return false;
  }
  // The kernel leaves a folder there that even its owner cannot enter, which would defeat `rm -rf`.
  for (const { work } of held.stage.layers) removeTree(work);
  writeStored(heldFile(stateFolder, held.id), VERSION, { ...held, bytes: bytesIn(held.stage.folder) });
  return true;
}

function bytesIn(folder: string): number {
  let bytes = 0;
  try {
    visitTree(folder, (_path, { blocks }) => {
      bytes += blocks * 512;
    });
  } catch {
    // A stage may be held for the very reason that it cannot be listed.
  }
  return bytes;
}

/** A stage whose files are gone has been applied, by a process that was killed before it could say so. */
export function findHeld(stateFolder: string, id: string): HeldStage | undefined {
  const held = /^\w+$/.test(id) ? readStored<HeldStage>(heldFile(stateFolder, id), VERSION) : undefined;
  if (!held || (held.expires > Date.now() && existsSync(held.stage.folder))) return held;
  dropHeld(stateFolder, held);
  return undefined;
}

/** Oldest first. */
export function heldStages(stateFolder: string): HeldStage[] {
  return pathsIn(heldFolder(stateFolder), ".json")
    .flatMap((file) => findHeld(stateFolder, basename(file, ".json")) ?? [])
    .sort((a, b) => a.time - b.time);
}

export function dropHeld(stateFolder: string, held: HeldStage): void {
  rmSync(heldFile(stateFolder, held.id), { force: true });
  removeTree(held.stage.folder);
}

/** Also removes what is left of stages that failed to apply. */
export function clearExpired(stateFolder: string): void {
  const waiting = new Set(heldStages(stateFolder).map(({ id }) => id));
  for (const folder of pathsIn(runsFolder(stateFolder))) {
    const age = Date.now() - (entryAt(folder)?.mtimeMs ?? Date.now());
    if (age > HELD_FOR_MS && !waiting.has(basename(folder))) removeTree(folder);
  }
}
