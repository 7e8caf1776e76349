import { rmSync } from "node:fs";
import { basename, join } from "node:path";
import type { Effect } from "../model/effect.ts";
import type { Grant } from "../model/gate.ts";
import type { OpenQuestion } from "../model/waiting.ts";
import { entryAt, expiredIn, pathsIn, removeTree } from "../os/entries.ts";
import { readStored, writeStored } from "../state/json-file.ts";
import { HELD } from "../state/layout.ts";
import type { Stamp, Version } from "../undo/kept.ts";
import { Objects } from "../undo/objects.ts";

export const HELD_FOR_MS = 7 * 86_400_000;
/** Once this much waits, no further call is held. What a person may be reading is never dropped for a newcomer. */
const ROOM = { calls: 200, bytes: 5_000_000_000 };

/** What approving does to one entry. */
export interface HeldChange {
  readonly path: string;
  /** What is to be there. Without it the entry is deleted. */
  readonly version?: Version;
  /** What was there when the call was held. Anything else is later work. */
  readonly expected?: Stamp;
  /** For git's index, which `git status` rewrites: a digest of what it listed. */
  readonly listing?: string;
  /** What is judged again before it is made. None where its content, or a person, has cleared it. */
  readonly effect?: Effect;
  /** It is also left out if one of these is denied, as both ends of a move are. */
  readonly tiedTo?: readonly Effect[];
  /** The command could not read the file, so no diff may show it. */
  readonly isSecret?: boolean;
}

/** A call that ran and was taken back. Its changes wait for a person. */
export interface HeldCall extends OpenQuestion {
  readonly callId: string;
  readonly summary: string;
  /** What a person approved for the call itself. */
  readonly grants: readonly Grant[];
  /** Opens the pipeline that judged it. */
  readonly origin: unknown;
  /** Parents come first. */
  readonly changes: readonly HeldChange[];
}

const heldFolder = (stateFolder: string): string => join(stateFolder, HELD.path);
const heldFile = (stateFolder: string, id: string): string => join(heldFolder(stateFolder), `${id}.json`);

/** Holds the contents of a call's files. */
export function contentsOf(stateFolder: string, id: string): Objects {
  return new Objects(join(heldFolder(stateFolder), id));
}

export function hasRoomFor(stateFolder: string, bytes: number): boolean {
  const waiting = heldCalls(stateFolder);
  const used = waiting.flatMap(({ changes }) => changes).reduce((sum, { version }) => sum + (version?.size ?? 0), 0);
  return waiting.length < ROOM.calls && used + bytes <= ROOM.bytes;
}

export function storeHeld(stateFolder: string, held: HeldCall): void {
  writeStored(heldFile(stateFolder, held.id), HELD.version, held);
}

export function findHeld(stateFolder: string, id: string): HeldCall | undefined {
  const held =
    /^\w+$/.test(id) && id !== "clock" ? readStored<HeldCall>(heldFile(stateFolder, id), HELD.version) : undefined;
  if (!held || held.expires > Date.now()) return held;
  dropHeld(stateFolder, id);
  return undefined;
}

/** Oldest first. Listing also clears away what has expired, and the contents that a killed process left. */
export function heldCalls(stateFolder: string): HeldCall[] {
  const held = pathsIn(heldFolder(stateFolder), ".json").flatMap(
    (file) => findHeld(stateFolder, basename(file, ".json")) ?? [],
  );
  for (const path of expiredIn(heldFolder(stateFolder), HELD_FOR_MS))
    if (entryAt(path)?.isDirectory() && !entryAt(`${path}.json`)) removeTree(path);
  return held.sort((a, b) => a.time - b.time);
}

export function dropHeld(stateFolder: string, id: string): void {
  rmSync(heldFile(stateFolder, id), { force: true });
  removeTree(join(heldFolder(stateFolder), id));
}
