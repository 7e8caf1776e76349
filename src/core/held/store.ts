import { rmSync } from "node:fs";
import { basename, join } from "node:path";
import type { Effect } from "../model/effect.ts";
import type { Grant } from "../model/gate.ts";
import type { OpenQuestion } from "../model/waiting.ts";
import { entryAt, expiredIn, pathsIn, removeTreeUnchecked } from "../os/entries.ts";
import { readStored, replaceFile, writeStored } from "../state/json-file.ts";
import { HELD } from "../state/layout.ts";
import type { Stamp, Version } from "../undo/kept.ts";
import { Objects } from "../undo/objects.ts";

export const HELD_FOR_MS = 7 * 86_400_000;
/** Past these limits no further call is held. A waiting call is never evicted, as a person may be reading it. */
const ROOM = { calls: 200, bytes: 5_000_000_000 };

/** The change that approval makes to one entry. */
export interface HeldChange {
  readonly path: string;
  /** The version to put in place. Without it the entry is deleted. */
  readonly version?: Version;
  /** The entry's stamp when the call was held. Any other stamp means later work. */
  readonly expected?: Stamp;
  /** For git's index, which `git status` rewrites: a digest of its entries. */
  readonly listing?: string;
  /** The effect to judge again before the change is made. None if its content, or a person, has cleared it. */
  readonly effect?: Effect;
  /** The change is also skipped if one of these is denied. This ties the two ends of a move together. */
  readonly tiedTo?: readonly Effect[];
  /** The command could not read the file, so no diff may show it. */
  readonly isSecret?: boolean;
  /** For git's config: the one setting to change, "" to remove it, with the folder that it turns on and its digest. */
  readonly hooksPath?: { readonly value: string; readonly folder: string | undefined; readonly digest: string };
}

/** A call that ran and was taken back. Its changes wait for a person. */
export interface HeldCall extends OpenQuestion {
  readonly callId: string;
  readonly summary: string;
  /** The grants that a person approved for the call itself. */
  readonly grants: readonly Grant[];
  /** The options that reopen the pipeline which judged the call. */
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

/** Whether a call waits under an id. It does not read the call, which can be large. */
export function isHeld(stateFolder: string, id: string): boolean {
  const stats = /^\w+$/.test(id) ? entryAt(heldFile(stateFolder, id)) : undefined;
  return stats !== undefined && (Date.now() - stats.mtimeMs < HELD_FOR_MS || findHeld(stateFolder, id) !== undefined);
}

export function findHeld(stateFolder: string, id: string): HeldCall | undefined {
  const held =
    /^\w+$/.test(id) && id !== "clock" ? readStored<HeldCall>(heldFile(stateFolder, id), HELD.version) : undefined;
  if (!held || held.expires > Date.now()) return held;
  dropHeld(stateFolder, id);
  return undefined;
}

/** Oldest first. Listing also removes expired calls, and contents that a killed process left behind. */
export function heldCalls(stateFolder: string): HeldCall[] {
  const held = pathsIn(heldFolder(stateFolder), ".json").flatMap(
    (file) => findHeld(stateFolder, basename(file, ".json")) ?? [],
  );
  for (const path of expiredIn(heldFolder(stateFolder), HELD_FOR_MS))
    if (entryAt(path)?.isDirectory() && !entryAt(`${path}.json`)) removeTreeUnchecked(path);
  return held.sort((a, b) => a.time - b.time);
}

const begunFile = (stateFolder: string, id: string): string => join(heldFolder(stateFolder), id, "begun");

/** Notes that a call's changes are about to be applied, in case that is cut short. */
export function markBegun(stateFolder: string, id: string): void {
  replaceFile(begunFile(stateFolder, id), "");
}

export function wasBegun(stateFolder: string, id: string): boolean {
  return entryAt(begunFile(stateFolder, id)) !== undefined;
}

export function dropHeld(stateFolder: string, id: string): void {
  rmSync(heldFile(stateFolder, id), { force: true });
  removeTreeUnchecked(join(heldFolder(stateFolder), id));
}

/** The version of a file that has never been on disk. `inline` is base64. */
export function draftVersion(path: string, inline: string, mode: number): Version {
  const owner = [process.getuid?.() ?? 0, process.getgid?.() ?? 0] as const;
  return {
    path,
    kind: "file",
    mode,
    size: Buffer.byteLength(inline, "base64"),
    modified: Date.now(),
    owner,
    content: { inline },
  };
}
