import type { DecidedEffect } from "../model/decision.ts";
import { isPathOperation } from "../model/operation.ts";

const MOST_LISTED = 500;

/** An effect in a record. With a `count` it stands for that many allowed ones at or below `target`. */
export type RecordedEffect = DecidedEffect & { readonly count?: number };

/**
 * Shortens a long list without cutting off its end: allowed effects on files are counted by folder, the deepest
 * first, and come after all others. Unpacking an archive is then a line for each folder, not for each file.
 */
export function folded(effects: readonly DecidedEffect[]): readonly RecordedEffect[] {
  if (effects.length <= MOST_LISTED) return effects;
  const notAllowed = effects.filter(({ verdict }) => verdict !== "allow");
  const allowed = effects.filter(({ verdict }) => verdict === "allow");
  let onFiles: readonly RecordedEffect[] = allowed.filter(({ op }) => isPathOperation(op));
  const deepest = onFiles.reduce((most, { target }) => Math.max(most, depthOf(target)), 0);
  for (let depth = deepest; onFiles.length > MOST_LISTED && depth > 1; depth--) onFiles = foldedAt(depth, onFiles);
  return [...notAllowed, ...allowed.filter(({ op }) => !isPathOperation(op)), ...onFiles];
}

/** Joins the effects at one depth that share a folder, an operation and a rule. */
function foldedAt(depth: number, effects: readonly RecordedEffect[]): RecordedEffect[] {
  const groups = new Map<string, RecordedEffect>();
  for (const effect of effects) {
    const { op, rule, verdict, count = 1 } = effect;
    const target = depthOf(effect.target) >= depth ? ancestorOf(effect.target, depth - 1) : effect.target;
    const key = `${op}\0${rule}\0${target}`;
    const earlier = groups.get(key);
    groups.set(key, earlier ? { op, target, verdict, rule, count: (earlier.count ?? 1) + count } : effect);
  }
  return [...groups.values()];
}

function depthOf(path: string): number {
  return path.split("/").length - 1;
}

function ancestorOf(path: string, depth: number): string {
  return path.split("/", depth + 1).join("/");
}
