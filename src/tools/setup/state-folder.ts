import { renameSync, type Stats } from "node:fs";
import { join } from "node:path";
import { unlessThrown } from "../../core/model/errors.ts";
import { isWithin } from "../../core/model/paths.ts";
import { namesIn, pathsIn, reachableEntry, removeTreeUnchecked } from "../../core/os/entries.ts";
import { fileIdentity } from "../../core/os/identity.ts";
import { takeLease } from "../../core/os/lease.ts";
import { tryLock } from "../../core/os/lock.ts";
import {
  AGENT_HOMES,
  AUDIT_LOG,
  CACHE,
  HELD,
  KEYS,
  SANDBOX_CACHES,
  SANDBOX_SESSIONS,
  UNDO,
} from "../../core/state/layout.ts";

const OTHER = "approvals, trust and the rest";
/** A cache is renamed so before it is removed, so that no session starts on half of one. */
const DISCARDED = ".pruned";

const KINDS = [
  { kind: "package caches and private homes", path: SANDBOX_CACHES.path, prune: pruneCache },
  { kind: "temp folders of sessions", path: SANDBOX_SESSIONS.path, prune: pruneSession },
  { kind: "compiled policies and code", path: CACHE.path, prune: pruneCompiled },
  { kind: "homes of launched agents", path: AGENT_HOMES.path },
  { kind: "undo data", path: UNDO.path },
  { kind: "audit trail", path: AUDIT_LOG.path },
  { kind: "held changes", path: HELD.path },
  { kind: "keys", path: KEYS.path },
];

export interface Holding {
  readonly kind: string;
  readonly bytes: number;
  /** Whether it is safe to lose once no session uses it. */
  readonly isPrunable: boolean;
}

export interface Pruned {
  readonly freedBytes: number;
  /** What stayed because a live session uses it. */
  readonly inUseBytes: number;
}

/** Visits an entry and all below it that can be listed. A file with several names is visited once. */
function walk(path: string, visit: (path: string, stats: Stats) => void, seen = new Set<string>()): void {
  const stats = reachableEntry(path);
  if (!stats || (stats.nlink > 1 && seen.size === seen.add(fileIdentity(stats)).size)) return;
  visit(path, stats);
  const names = stats.isDirectory() ? unlessThrown(() => namesIn(path)) : [];
  for (const name of names ?? []) walk(`${path}/${name}`, visit, seen);
}

function sizeOf(path: string): number {
  let bytes = 0;
  walk(path, (_, { blocks }) => {
    bytes += blocks * 512;
  });
  return bytes;
}

/** What a state folder holds, the largest kind first. */
export function holdingsOf(stateFolder: string): Holding[] {
  const sizes = new Map<string, number>();
  const count = (path: string, { blocks }: Stats): void => {
    const { kind = OTHER } = KINDS.find((each) => isWithin(path, `${stateFolder}/${each.path}`)) ?? {};
    sizes.set(kind, (sizes.get(kind) ?? 0) + blocks * 512);
  };
  for (const name of unlessThrown(() => namesIn(stateFolder)) ?? []) walk(`${stateFolder}/${name}`, count);
  return [...sizes]
    .map(([kind, bytes]) => ({ kind, bytes, isPrunable: KINDS.some((each) => each.kind === kind && each.prune) }))
    .sort((a, b) => b.bytes - a.bytes);
}

/** Removes what is safe to lose, and that no live session uses. */
export function pruneState(stateFolder: string): Pruned {
  const pruned = { freedBytes: 0, inUseBytes: 0 };
  for (const { path: folder, prune } of KINDS) {
    // A session's lock goes with its folder.
    for (const path of prune ? pathsIn(join(stateFolder, folder)).filter((each) => !each.endsWith(".lock")) : []) {
      const bytes = sizeOf(path);
      pruned[prune?.(path) ? "freedBytes" : "inUseBytes"] += bytes;
    }
  }
  return pruned;
}

function pruneCompiled(path: string): boolean {
  removeTreeUnchecked(path);
  return true;
}

function pruneSession(path: string): boolean {
  const abandoned = takeLease(path);
  abandoned?.end();
  return abandoned !== undefined;
}

/** Each session that uses a cache holds a lock in it. */
function pruneCache(path: string): boolean {
  const locks = new Map<string, (() => void) | undefined>();
  const isUnused = (folder: string): boolean => {
    const names = unlessThrown(() => namesIn(folder)) ?? [];
    for (const name of names.filter((each) => each.startsWith("lock-") && !locks.has(each)))
      locks.set(name, tryLock(join(folder, name)));
    return [...locks.values()].every(Boolean);
  };
  const discarded = `${path}${DISCARDED}-${process.pid}`;
  try {
    if (!isUnused(path)) return false;
    renameSync(path, discarded);
    // A session that began meanwhile found those locks taken, and made another.
    const isStillUnused = isUnused(discarded);
    if (isStillUnused) removeTreeUnchecked(discarded);
    else renameSync(discarded, path);
    return isStillUnused;
  } finally {
    for (const release of locks.values()) release?.();
  }
}
