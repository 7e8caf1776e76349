import { existsSync, rmSync } from "node:fs";
import { basename, join } from "node:path";
import type { DecidedEffect } from "../model/decision.ts";
import { entryAt, pathsIn, removeTree } from "../system/entries.ts";
import { readStored, writeStored } from "../system/json-file.ts";
import type { RunFacts } from "./run.ts";
import { runsFolder, type StoredStage } from "./stage.ts";

const VERSION = 1;
export const HELD_FOR_MS = 7 * 86_400_000;

/** A run whose changes wait for a person. */
export interface HeldStage {
  readonly id: string;
  readonly time: number;
  readonly expires: number;
  readonly agent: string;
  readonly session: string;
  readonly project: string;
  readonly cwd: string;
  /** The effects that were not allowed. */
  readonly effects: readonly DecidedEffect[];
  readonly reason: string;
  readonly stage: StoredStage;
  readonly run: RunFacts;
  /** Opens the pipeline that judged it. */
  readonly origin: unknown;
}

const heldFolder = (stateFolder: string): string => join(stateFolder, "stages/held");
const heldFile = (stateFolder: string, id: string): string => join(heldFolder(stateFolder), `${id}.json`);

export function hold(stateFolder: string, held: HeldStage): void {
  clearExpired(stateFolder);
  // The kernel leaves a folder there that even its owner cannot enter, which would defeat `rm -rf`.
  for (const { work } of held.stage.layers) removeTree(work);
  writeStored(heldFile(stateFolder, held.id), VERSION, held);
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
  return pathsIn(heldFolder(stateFolder))
    .flatMap((file) => findHeld(stateFolder, basename(file, ".json")) ?? [])
    .sort((a, b) => a.time - b.time);
}

export function dropHeld(stateFolder: string, held: HeldStage): void {
  rmSync(heldFile(stateFolder, held.id), { force: true });
  removeTree(held.stage.folder);
}

/** Also removes the stages of runs that were killed before they were settled. */
export function clearExpired(stateFolder: string): void {
  const waiting = new Set(heldStages(stateFolder).map(({ id }) => id));
  for (const folder of pathsIn(runsFolder(stateFolder))) {
    const age = Date.now() - (entryAt(folder)?.mtimeMs ?? Date.now());
    if (age > HELD_FOR_MS && !waiting.has(basename(folder))) removeTree(folder);
  }
}
